#pragma once

#include <filesystem>

#include "os/cancellation.h"

namespace tunewright {

// Copies a file with its permission bits, for a caller that will sync the copy. The data is cloned
// where the file system can, and otherwise copied within the kernel if possible. A file that grows
// meanwhile, such as a log, is copied up to its size at the start. False if `source` is missing.
// Throws std::filesystem::filesystem_error, which unlike copy_file's keeps the cause.
bool clone_or_copy_file(const std::filesystem::path& source, const std::filesystem::path& target,
                        const IsCancelled& is_cancelled = never_cancelled);

}  // namespace tunewright
