#pragma once

#include <string>
#include <vector>

#include "cli/spec/item.h"

namespace tunewright::cli {

// The description of the space that a W&B sweep's `parameters` stand for.
Map read_sweep_parameters(const Item& parameters, bool is_grid);

// Refuses an item that is no map, or that has any other key.
void require_sweep_keys(const Item& map, const std::vector<std::string>& keys);
// Refuses the map if it lacks the key and there is no default, and the value if it is no number.
Value sweep_number(const Item& map, const char* key, const Value& by_default = {});

}  // namespace tunewright::cli
