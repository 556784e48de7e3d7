#pragma once

#include <string_view>

#include "model/record.h"

// TrialPlan::varied is what tables and plots show of a config, so the two must always agree.
namespace tunewright {

// As Map::find_flat, but a part of the key may also be an index into a list, as in "layers/0".
const Value* find_parameter(const Map& config, std::string_view key);

// Replaces the plan's config, and updates `varied`. Values that are new or changed join it.
void set_config(TrialPlan& plan, Map config);

}  // namespace tunewright
