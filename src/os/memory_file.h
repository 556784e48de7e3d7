#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "os/descriptor.h"

namespace tunewright {

// A file that lives in memory and has no name.
Descriptor make_memory_file(const char* label);
// A path at which this process can open the same file again.
std::string path_of(const Descriptor& file);
// Gives the file this size, and maps it so that every process that maps it sees the same bytes.
std::shared_ptr<void> map_shared(const Descriptor& file, std::size_t size);

}  // namespace tunewright
