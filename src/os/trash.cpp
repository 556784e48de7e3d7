#include "os/trash.h"

#include <fmt/format.h>

#include <cerrno>
#include <chrono>
#include <random>
#include <tuple>
#include <utility>

#include "base/checksum.h"
#include "os/file_tree.h"
#include "os/open_file.h"
#include "os/signals.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxDeletingThreads = 4;
constexpr double kLastCollectionSeconds = 0.25;

fs::path trash_of(const fs::path& experiment) { return experiment / ".tunewright/trash"; }

// A link in the trash's place may lead to anything, so it does not count.
bool is_real_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(fs::symlink_status(path, ignored));
}

// An entry is named <hash of its parent's name>-<hash of its own name>-<random digits>.
std::string hash_of_name(const fs::path& path) {
  return fmt::format("{:016x}-", checksum_of(path.filename().native()));
}

std::string prefix_for_entry(const fs::path& path) {
  return hash_of_name(path.parent_path()) + hash_of_name(path);
}

std::string id_of(const fs::path& entry) {
  const std::string name = entry.filename();
  return name.substr(name.rfind('-') + 1);
}

// An entry first loses the hash of its own name, so that find_in_trash gives only whole ones.
fs::path name_during_deletion(const fs::path& entry) {
  const std::string name = entry.filename();
  return entry.parent_path() / (name.substr(0, name.find('-') + 1) + id_of(entry));
}

// Another thread or process may be at the same entry.
std::error_code delete_entry(const fs::path& experiment, const fs::path& entry,
                             const IsCancelled& is_cancelled) {
  std::error_code error = sync_commits(experiment);
  if (error) {
    return error;
  }
  const fs::path renamed = name_during_deletion(entry);
  fs::rename(entry, renamed, error);
  const bool is_renamed = !error || error == std::errc::no_such_file_or_directory;
  return try_remove_tree(is_renamed ? renamed : entry, is_cancelled);
}

// Stops once `visit` returns false.
template <typename Visit>
void for_each_in_trash(const fs::path& trash, const Visit& visit) {
  if (is_real_folder(trash)) {
    std::error_code error;
    for (fs::directory_iterator entry(trash, error), end; entry != end && visit(entry->path());) {
      entry.increment(error);
    }
  }
}

}  // namespace

std::error_code sync_commits(const fs::path& experiment) {
  // SQLite has synced whatever is no longer in its log.
  const Descriptor log = open_to_read(experiment / ".tunewright/store.db-wal");
  const bool is_synced = log ? sync_to_disk(log) : errno == ENOENT;
  return {is_synced ? 0 : errno, std::generic_category()};
}

std::error_code move_to_trash(const fs::path& experiment, const fs::path& path) {
  std::error_code error;
  if (fs::symlink_status(path, error).type() == fs::file_type::not_found) {
    return {};
  }
  const fs::path trash = trash_of(experiment);
  fs::create_directories(trash, error);
  if (is_real_folder(trash)) {
    std::random_device random;
    const std::string prefix = prefix_for_entry(path);
    fs::rename(path, trash / fmt::format("{}{:08x}{:08x}", prefix, random(), random()), error);
    if (!error) {
      return {};
    }
  }
  error = sync_commits(experiment);
  return error ? error : try_remove_tree(path);
}

std::optional<fs::path> find_in_trash(const fs::path& experiment, const fs::path& path) {
  const std::string prefix = prefix_for_entry(path);
  std::optional<fs::path> found;
  for_each_in_trash(trash_of(experiment), [&](const fs::path& entry) {
    if (entry.filename().native().starts_with(prefix)) {
      found = entry;
    }
    return !found;
  });
  return found;
}

void empty_trash_from(const fs::path& experiment, const fs::path& folder,
                      const IsCancelled& is_cancelled) {
  const std::string prefix = hash_of_name(folder);
  for_each_in_trash(trash_of(experiment), [&](const fs::path& entry) {
    if (entry.filename().native().starts_with(prefix)) {
      std::ignore = delete_entry(experiment, entry, is_cancelled);  // the collector reports errors
    }
    return true;
  });
}

TrashCollector::TrashCollector(fs::path experiment)
    : experiment_(std::move(experiment)), trash_(trash_of(experiment_)) {}

TrashCollector::~TrashCollector() {
  collect(kLastCollectionSeconds);
  is_cancelled_ = true;
  threads_.clear();
  if (std::error_code not_empty; is_real_folder(trash_)) {
    fs::remove(trash_, not_empty);
  }
}

bool TrashCollector::collect(double timeout_s) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(timeout_s);
  start_threads();
  while (!threads_.empty() && threads_.front().wait_until(deadline) == std::future_status::ready) {
    start_threads();
  }
  return threads_.empty();
}

std::vector<std::string> TrashCollector::take_failures() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(failures_, {});
}

void TrashCollector::start_threads() {
  std::erase_if(threads_, [](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  while (threads_.size() < kMaxDeletingThreads) {
    const std::optional<fs::path> entry = claim_entry();
    if (!entry) {
      return;
    }
    try {
      threads_.push_back(std::async(std::launch::async, [this, first = *entry] {
        block_signals();
        delete_entries(first);
      }));
    } catch (const std::system_error&) {
      delete_entries(*entry);  // the system refuses another thread
    }
  }
}

std::optional<fs::path> TrashCollector::claim_entry() {
  std::optional<fs::path> found;
  for_each_in_trash(trash_, [&](const fs::path& entry) {
    const std::scoped_lock lock(mutex_);
    if (claimed_.insert(id_of(entry)).second) {
      found = entry;
    }
    return !found;
  });
  return found;
}

void TrashCollector::delete_entries(fs::path first) {
  for (std::optional entry(std::move(first)); entry && !is_cancelled_; entry = claim_entry()) {
    const std::error_code error =
        delete_entry(experiment_, *entry, [this] { return is_cancelled_.load(); });
    const std::scoped_lock lock(mutex_);
    if (error) {
      failures_.push_back(
          fmt::format("Cannot delete {}, a discarded checkpoint: {}. You may delete it yourself.",
                      name_during_deletion(*entry).native(), error.message()));
    } else {
      claimed_.erase(id_of(*entry));
    }
  }
}

}  // namespace tunewright
