#pragma once

#include <cstdint>
#include <filesystem>

#include "os/cancellation.h"
#include "os/descriptor.h"

namespace tunewright {

// A sync cannot be interrupted, even by SIGKILL, so large files go to the disk in such pieces.
inline constexpr std::int64_t kWritebackChunkBytes = std::int64_t{8} << 20;

// Starts writing a file's first `size` bytes to the disk, and waits only for those far from their
// end. This promises nothing, but keeps a later sync short. Gives 0 or an error number.
[[nodiscard]] int write_behind(const Descriptor& file, std::int64_t size);

// Flushes a file, or a directory with all in it, to the disk. A missing path is not an error.
// Throws as throw_write_error does.
void sync_tree(const std::filesystem::path& path,
               const IsCancelled& is_cancelled = never_cancelled);

}  // namespace tunewright
