#pragma once

#include <span>
#include <vector>

#include "search/algorithms/history.h"
#include "search/numerics/minimise.h"

namespace tunewright {

// All that a model may reach.
Box whole_box(const Domain& domain);

// Places for a model to score, snapped to the domain: `even` spread over the box, then `near` at
// various distances from the leaders, which are rows of the history, best first.
std::vector<Place> draw_candidates(const Domain& domain, const History& history,
                                   std::span<const std::size_t> leaders, const Box& box,
                                   std::size_t even, std::size_t near, Rng& rng);

}  // namespace tunewright
