#include "store/checkpoint_storage.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <mutex>
#include <set>

#include "os/files.h"
#include "os/trash.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

// Syncs directories on another thread, because a sync waits behind whatever else the disk is
// writing. The destructor waits for it.
class BackgroundSync {
 public:
  void add(fs::path directory) {
    std::unique_lock lock(mutex_);
    waiting_.insert(std::move(directory));
    if (std::exchange(is_running_, true)) {
      return;
    }
    lock.unlock();
    try {
      thread_ = std::async(std::launch::async, [this] { sync_all(); });
    } catch (const std::system_error&) {
      sync_all();  // the system refuses another thread
    }
  }

 private:
  void sync_all() {
    std::unique_lock lock(mutex_);
    while (!waiting_.empty()) {
      const fs::path directory = waiting_.extract(waiting_.begin()).value();
      lock.unlock();
      try {
        files::sync_directory(directory);
      } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): a resume redoes lost renames
      }
      lock.lock();
    }
    is_running_ = false;
  }

  std::mutex mutex_;
  std::set<fs::path> waiting_;
  bool is_running_ = false;
  std::future<void> thread_;
};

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
    renames_.add(target.parent_path());
  }

  void remove(const std::string& path) override {
    const fs::path folder = resolve(path);
    if (const std::error_code error = move_to_trash(experiment_, folder)) {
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
  BackgroundSync renames_;
};

}  // namespace

std::unique_ptr<CheckpointStorage> local_checkpoint_storage(fs::path experiment) {
  return std::make_unique<LocalCheckpointStorage>(std::move(experiment));
}

}  // namespace tunewright
