#include "store/remote/loose_files.h"

#include "base/utf8.h"
#include "os/files.h"
#include "tunewright/error.h"

namespace tunewright::remote {
namespace {

namespace fs = std::filesystem;

// Trials change their directories meanwhile, so what cannot be listed is skipped.
std::vector<fs::directory_entry> entries_of(const Path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (is_utf8(name) && !name.starts_with(".tunewright") && !name.starts_with(".staging-")) {
      entries.push_back(*entry);
    }
  }
  return entries;
}

}  // namespace

std::optional<FileStamp> stamp_of(const Path& file) {
  std::error_code error;
  const FileStamp stamp{fs::last_write_time(file, error), fs::file_size(file, error)};
  return error || !files::is_readable(file) ? std::nullopt : std::optional(stamp);
}

void LooseFiles::scan_top() {
  for (const fs::directory_entry& entry : entries_of(experiment_)) {
    if (const std::string key = entry.path().filename(); !is_excluded_(key)) {
      queue_if_changed(key, fs::file_time_type::min());
    }
  }
}

void LooseFiles::scan(const std::string& folder, fs::file_time_type since) {
  for (const fs::directory_entry& entry : entries_of(experiment_ / folder)) {
    const std::string key = key_in(folder, entry.path().filename().native());
    std::error_code ignored;
    // A link is likely to lead to a data set.
    if (entry.is_symlink(ignored) || is_excluded_(key)) {
      continue;
    }
    entry.is_directory(ignored) ? scan(key, since) : queue_if_changed(key, since);
  }
}

void LooseFiles::queue_if_changed(const std::string& key, fs::file_time_type since) {
  const std::optional<FileStamp> stamp = stamp_of(experiment_ / key);
  if (stamp && stamp->modified >= since && std::exchange(stamps_[key], *stamp) != *stamp) {
    queued_[key] = experiment_ / key;
  }
}

void LooseFiles::upload(ObjectStore& store) {
  while (!queued_.empty()) {
    std::vector<ObjectStore::Transfer> transfers;
    for (const auto& [key, file] : queued_) {
      transfers.push_back({file, key});
    }
    try {
      remote::upload(store, transfers);
      queued_.clear();
    } catch (const StorageError&) {
      queued_.clear();
      for (const auto& [file, key] : transfers) {
        if (stamp_of(file)) {
          queued_[key] = file;
        }
      }
      if (queued_.size() == transfers.size()) {
        throw;
      }
    }
  }
}

}  // namespace tunewright::remote
