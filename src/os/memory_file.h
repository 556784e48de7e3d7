#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "os/descriptor.h"

namespace tunewright {

// A file that has no name. On Linux it lives in memory.
Descriptor make_memory_file(const char* label);
// A path at which this process can open the same file again. Read it with read_at, since the two
// descriptors may share their position.
std::string path_of(const Descriptor& file);
// A path at which this process's children can open a file. The portable layer needs it to have a
// name.
std::string path_for_children(int descriptor);
// Gives an empty file this size, and maps it so that every process that maps it sees the same
// bytes.
std::shared_ptr<void> map_shared(const Descriptor& file, std::size_t size);

}  // namespace tunewright
