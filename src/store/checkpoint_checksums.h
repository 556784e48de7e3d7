#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "model/record.h"

namespace tunewright {

// The field of a Saved fact's body that holds the listing.
inline constexpr std::string_view kCheckpointListingKey = "files";

// A packed listing of a checkpoint's files, with their sizes and checksums. A report waits for it,
// so its cost is bounded: at most 64 files are listed, and only the smallest of them, up to 1 MiB
// in all, get a checksum. Empty if the folder cannot be read.
std::string list_checkpoint(const std::filesystem::path& folder);

// How a checkpoint differs from its listing, as in "weights.pt is missing". Empty if it does not.
// Files that were added since do not count, nor does a checkpoint at a path of the trainable's own.
std::string find_checkpoint_damage(const std::filesystem::path& experiment,
                                   const CheckpointRef& checkpoint, std::string_view listing);

}  // namespace tunewright
