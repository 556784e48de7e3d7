#pragma once

#include <string>

#include "os/descriptor.h"

namespace tunewright {

// A file that lives in memory and has no name.
Descriptor make_memory_file(const char* label);
// A path at which this process can open the same file again.
std::string path_of(const Descriptor& file);

}  // namespace tunewright
