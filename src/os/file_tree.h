#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <system_error>

#include "os/cancellation.h"

namespace tunewright {

struct TreeEntry {
  enum class Kind : std::uint8_t { kFile, kFolder, kLink };

  Kind kind = Kind::kFile;
  std::filesystem::path path;
  std::filesystem::path relative;  // to the root of the walk
};

// Visits what a copy of the folder `root` should hold, each folder before its contents. If `visit`
// returns false for a folder, its contents are skipped.
//
// Links to files and folders are followed. Any other link is visited as kLink, and so is one that
// would never end: a link to a folder that holds the link itself or `destination`. Sockets, FIFOs,
// devices and entries that vanish meanwhile are skipped. Throws std::filesystem::filesystem_error
// for a folder that cannot be read.
void walk_tree(const std::filesystem::path& root,
               const std::function<bool(const TreeEntry&)>& visit,
               const std::filesystem::path& destination = {});

// Deletes a file, or a folder with as much in it as it can, read-only folders too. Links are not
// followed, and what is missing or vanishes meanwhile is no error. Gives the first error.
std::error_code try_remove_tree(const std::filesystem::path& path,
                                const IsCancelled& is_cancelled = never_cancelled);
// The same, but it keeps the folder itself.
std::error_code try_remove_contents(const std::filesystem::path& folder,
                                    const IsCancelled& is_cancelled);
// For clean-up whose failure does no harm.
void remove_tree(const std::filesystem::path& path);

}  // namespace tunewright
