#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/remote/transfer.h"

namespace tunewright::remote {

// Differs once a file has been written again.
struct FileStamp {
  std::filesystem::file_time_type modified;
  std::uintmax_t size = 0;

  bool operator==(const FileStamp&) const = default;
};

// Nothing unless it is a regular file that can be read.
std::optional<FileStamp> stamp_of(const Path& file);

// The files that no manifest lists: logs, and whatever trials and callbacks write. Each is
// copied to the key of its own path whenever it has changed.
class LooseFiles {
 public:
  // `is_excluded` takes the key of a file or a folder.
  LooseFiles(Path experiment, std::function<bool(const std::string&)> is_excluded)
      : experiment_(std::move(experiment)), is_excluded_(std::move(is_excluded)) {}

  // Queues the changed files that lie directly in the experiment's directory.
  void scan_top();
  // Queues the changed files at any depth of a folder that were written at or after `since`.
  void scan(const std::string& folder,
            std::filesystem::file_time_type since = std::filesystem::file_time_type::min());
  // Uploads the queued files, skipping any that has been deleted meanwhile.
  void upload(ObjectStore& store);

 private:
  void queue_if_changed(const std::string& key, std::filesystem::file_time_type since);

  Path experiment_;
  std::function<bool(const std::string&)> is_excluded_;
  std::map<std::string, FileStamp> stamps_;  // of each file when it was last queued
  std::map<std::string, Path> queued_;
};

}  // namespace tunewright::remote
