#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "model/evidence.h"
#include "tunewright/parameter.h"

namespace tunewright {

// For each complete, eligible config, what all the others' results say about its loss. `point_of`
// gives the point of a config's first trial, or nothing if that lies outside the parameters' space.
std::vector<Belief> leader_priors(const Evidence& evidence,
                                  const std::vector<Parameter>& parameters,
                                  const std::function<std::optional<Point>(TrialId)>& point_of);

}  // namespace tunewright
