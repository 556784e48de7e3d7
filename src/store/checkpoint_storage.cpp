#include "store/checkpoint_storage.h"

#include <fmt/core.h>

#include <algorithm>

#include "os/files.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

// A checkpoint copied from a read-only source has folders that nothing can be removed from.
void make_removable(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::is_directory(fs::symlink_status(folder, ignored))) {
    return;
  }
  fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, ignored);
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    make_removable(entry.path());
  }
}

class LocalCheckpointStorage final : public CheckpointStorage {
 public:
  explicit LocalCheckpointStorage(fs::path experiment) : experiment_(std::move(experiment)) {}

  void publish(const std::string& staged, const std::string& path) override {
    const fs::path source = resolve(staged);
    const fs::path target = resolve(path);
    std::error_code error;
    fs::rename(source, target, error);
    if (error == std::errc::directory_not_empty || error == std::errc::file_exists ||
        error == std::errc::not_a_directory) {
      files::set_aside(target);  // it may be the user's own
      fs::rename(source, target, error);
    }
    if (error) {
      files::fail("publish the checkpoint", target, error.value());
    }
    files::sync_directory(target.parent_path());
  }

  void remove(const std::string& path) override {
    const fs::path folder = resolve(path);
    std::error_code error;
    fs::remove_all(folder, error);
    if (error == std::errc::permission_denied) {
      make_removable(folder);
      fs::remove_all(folder, error);
    }
    if (error) {
      files::fail("remove the checkpoint", folder, error.value());
    }
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& directory) const override {
    const fs::path folder = resolve(directory);
    std::vector<std::string> names;
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(folder, error)) {
      if (std::error_code ignored; entry.is_directory(ignored)) {
        names.push_back(entry.path().filename());
      }
    }
    if (error && error != std::errc::no_such_file_or_directory) {
      files::fail("list", folder, error.value());
    }
    std::ranges::sort(names);
    return names;
  }

 private:
  [[nodiscard]] fs::path resolve(const std::string& path) const {
    if (!files::is_inner_path(path)) {
      throw StorageError(
          fmt::format("the checkpoint path '{}' is not inside {}", path, experiment_.native()));
    }
    return experiment_ / path;
  }

  fs::path experiment_;
};

}  // namespace

std::unique_ptr<CheckpointStorage> local_checkpoint_storage(fs::path experiment) {
  return std::make_unique<LocalCheckpointStorage>(std::move(experiment));
}

}  // namespace tunewright
