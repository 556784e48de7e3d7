#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "model/pareto.h"

namespace tunewright {

// The indices of all points, best first: by Pareto rank, then by crowding distance (Deb 2002).
std::vector<std::size_t> crowded_order(std::span<const Losses> points);

}  // namespace tunewright
