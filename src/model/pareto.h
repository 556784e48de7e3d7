#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace tunewright {

// One loss per objective, none of them NaN.
using Losses = std::span<const double>;

// No worse in any objective, and better in one.
bool dominates(Losses left, Losses right);

// The indices of the points by Pareto rank: first those that nothing dominates, and so on. Stops
// after the front that brings their number to `enough`.
std::vector<std::vector<std::size_t>> pareto_fronts(std::span<const Losses> points,
                                                    std::size_t enough);

}  // namespace tunewright
