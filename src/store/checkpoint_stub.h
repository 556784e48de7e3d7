#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace tunewright {

// Stands for a checkpoint in the working copy of a remote experiment. See docs/store-format.md.
struct CheckpointStub {
  // The remote folder that holds the files until they have been copied to the checkpoint's path.
  std::string incoming;
  std::int64_t objects = 0;
  std::int64_t bytes = 0;
  std::string listing;  // from list_checkpoint

  // Nothing if the folder is no stub.
  static std::optional<CheckpointStub> read(const std::filesystem::path& folder);
  void write(const std::filesystem::path& folder) const;
};

}  // namespace tunewright
