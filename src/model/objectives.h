#pragma once

#include <string>
#include <vector>

#include "tunewright/trial.h"

namespace tunewright {

// Gives each metric its mode. One mode may serve them all. Throws InvalidArgument.
std::vector<Objective> pair_objectives(const std::vector<std::string>& metrics,
                                       const std::vector<std::string>& modes);

}  // namespace tunewright
