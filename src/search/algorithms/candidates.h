#pragma once

#include <span>
#include <vector>

#include "search/algorithms/history.h"
#include "search/numerics/minimise.h"

namespace tunewright {

// The bounds of the whole domain.
Box whole_box(const Domain& domain);

struct CandidateMix {
  std::size_t uniform;  // how many candidates are drawn uniformly from the box
  std::size_t local;    // how many are random steps from one of the leaders
  // The steps' standard deviations, as fractions of the box, are log-uniform between these.
  double shortest_step;
  double longest_step;
};

// Candidates for a model to score, snapped to the domain: the uniform ones first, then the local
// ones. The leaders are rows of the history, best first.
std::vector<EncodedPoint> draw_candidates(const Domain& domain, const History& history,
                                          std::span<const std::size_t> leaders, const Box& box,
                                          const CandidateMix& mix, Rng& rng);

}  // namespace tunewright
