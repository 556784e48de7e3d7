#pragma once

#include <span>
#include <vector>

#include "search/algorithms/history.h"
#include "search/numerics/minimise.h"

namespace tunewright {

// All that a model may reach.
Box whole_box(const Domain& domain);

struct CandidateMix {
  std::size_t even;  // how many are spread over the box
  std::size_t near;  // how many are a step away from a leader
  // The deviations of those steps, as shares of the box, are log-uniform between these.
  double shortest_step;
  double longest_step;
};

// Places for a model to score, snapped to the domain: the even ones, then the near ones. The
// leaders are rows of the history, best first.
std::vector<Place> draw_candidates(const Domain& domain, const History& history,
                                   std::span<const std::size_t> leaders, const Box& box,
                                   const CandidateMix& mix, Rng& rng);

}  // namespace tunewright
