#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace tunewright {

// Where checkpoints live. Paths are relative to the experiment's directory. Failures are
// StorageError.
class CheckpointStorage {
 public:
  virtual ~CheckpointStorage() = default;

  // Makes a staged folder appear at `path`, whole or not at all.
  virtual void publish(const std::string& staged, const std::string& path) = 0;
  // Frees the path at once, and leaves the files to a TrashCollector. A missing folder is not an
  // error.
  virtual void remove(const std::string& path) = 0;
  // The names of the folders in a trial's directory.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& directory) const = 0;
};

std::unique_ptr<CheckpointStorage> local_checkpoint_storage(std::filesystem::path experiment);

}  // namespace tunewright
