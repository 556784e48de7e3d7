#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "store/checkpoint_storage.h"
#include "store/checkpoint_stub.h"
#include "store/remote/transfer.h"

namespace tunewright::remote {

// Local checkpoint storage that also keeps each checkpoint until it is uploaded, so that retention
// neither waits for an upload nor deletes files that one is reading. The uploading thread works on
// hard links that it makes itself; the driver's calls cost a rename each. Thread-safe.
class Outbox final : public CheckpointStorage {
 public:
  // Empties `folder`.
  Outbox(const Path& experiment, Path folder);

  void publish(const std::string& staged, const std::string& path) override;
  void remove(const std::string& path) override;
  [[nodiscard]] std::vector<std::string> list(const std::string& directory) const override {
    return local_->list(directory);
  }

  // Keeps a checkpoint that was published earlier.
  void add(const std::string& path);
  // A copy of the checkpoint that stays until it is dropped. Nothing if the user has deleted it.
  std::optional<Path> pin(const std::string& path);
  // Of a checkpoint that is in the store's incoming folder, and needs no pin.
  [[nodiscard]] std::optional<CheckpointStub> stub_of(const std::string& path) const;
  void drop(const std::string& path);
  void clear() const;
  // Drops the removed checkpoints. No snapshot that is taken afterwards holds them. Returns the
  // incoming folders of the stubs among them.
  std::vector<std::string> drop_removed();

  void reserve(const std::string& path);
  // Whether the path is, or ever was, that of a checkpoint.
  [[nodiscard]] bool is_reserved(const std::string& path) const;

 private:
  [[nodiscard]] Path copy_of(const std::string& path) const { return folder_ / "linked" / path; }
  // Where a checkpoint is that was removed before it was linked.
  [[nodiscard]] Path held_at(const std::string& path) const { return folder_ / "held" / path; }
  void link_files(const std::string& path) const;

  Path experiment_;
  Path folder_;
  std::unique_ptr<CheckpointStorage> local_;
  mutable std::mutex mutex_;
  std::unordered_set<std::string> reserved_;
  std::unordered_set<std::string> unlinked_;
  std::map<std::string, CheckpointStub> stubs_;  // kept here, since a fetch removes their files
  std::vector<std::string> removed_;
  std::vector<std::string> removed_incoming_;
};

}  // namespace tunewright::remote
