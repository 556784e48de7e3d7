#pragma once

#include <string>
#include <vector>

#include "search/sources.h"

namespace tunewright {

// The trials of a stored experiment that say something about their configs, with the latest value
// of each metric. Throws StorageError if it cannot be read.
std::vector<Evaluated> read_evaluated(const std::string& experiment_path);

}  // namespace tunewright
