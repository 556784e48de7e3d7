#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "store/check.h"

namespace tunewright {

struct IntegrityReport {
  IntegrityFindings findings;
  std::vector<std::string> salvage_notes;
};

// Throws StorageError if the object is in a file of its own, and that file is damaged.
void require_intact(const Opaque& object);

// Checks the experiment at a path or URI, and salvages it if a target is given. Of a remote one,
// only a salvage downloads the trials' files.
IntegrityReport check_place(const std::string& place,
                            const std::optional<std::filesystem::path>& salvage_to,
                            std::optional<std::int64_t> only_run = {});

}  // namespace tunewright
