#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace tunewright {

struct FileSystem {
  std::string name;  // "ext4", or the number of one that is not known
  // Whether other machines may share it, so that memory mapped from it is not coherent.
  bool is_shared = false;
};

// TUNEWRIGHT_NETWORK_FILESYSTEM=1 declares a local one as shared, for one that is exported.
FileSystem file_system_of(const std::filesystem::path& path);
// By the number that Linux's statfs gives. One that is not known counts as shared, since sites keep
// adopting new network file systems.
FileSystem file_system_numbered(std::uint32_t type);

}  // namespace tunewright
