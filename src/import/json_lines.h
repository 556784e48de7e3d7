#pragma once

#include <filesystem>
#include <functional>

#include "tunewright/value.h"

namespace tunewright {

// Visits the map on each line. A last line that a crash has cut short is left out. Throws
// InvalidArgument, naming the line, for any other that is malformed or that `visit` refuses.
void read_json_lines(const std::filesystem::path& file, const std::function<void(Map)>& visit);

}  // namespace tunewright
