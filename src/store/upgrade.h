#pragma once

#include <filesystem>

#include "store/journal.h"

namespace tunewright {

// Writes a new file in the present format with all that an older store holds, and syncs it. The
// older store is only read. Whatever an interrupted call left at `target` is replaced.
void write_upgraded_copy(const Journal& older, const std::filesystem::path& target);

}  // namespace tunewright
