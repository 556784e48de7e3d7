#pragma once

#include <string>

#include "os/descriptor.h"

namespace tunewright {

// For appending. It creates the file, and its folder too if need be.
Descriptor open_log(const std::string& path);

// Empty if the file cannot be read.
std::string read_small_file(const std::string& path);

}  // namespace tunewright
