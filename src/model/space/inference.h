#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tunewright/parameter.h"
#include "tunewright/value.h"

namespace tunewright {

// Finds a space in trials that were run without one being declared.

// The condition under which parameter `index` exists: the first earlier parameter with steps whose
// value tells that in all the points, which have NaN where a trial lacked a parameter. Nothing if
// no point lacks it, or if no such parent exists.
std::optional<Parameter::Condition> infer_condition(std::span<const Parameter> parameters,
                                                    std::span<const Point> points,
                                                    std::size_t index);

// The description of a space that holds the configs. `declared` has the domains that are known, by
// key. Any other is a constant, a choice, or the range of the numbers seen.
Map infer_space(std::span<const Map* const> configs, const Map& declared);

}  // namespace tunewright
