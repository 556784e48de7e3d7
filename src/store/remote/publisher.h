#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "store/journal.h"
#include "store/remote/lease.h"
#include "store/remote/loose_files.h"
#include "store/remote/outbox.h"

namespace tunewright::remote {

// What a copy of a store refers to.
struct StoreContents {
  Origin origin;
  Sequence sequence = 0;
  std::set<std::string> checkpoints;  // the folders that the engine made
  // Trials' directories.
  std::vector<std::string> idle;  // changed since a given fact, and now without a worker
  std::vector<std::string> running;

  // `since` is ignored if it is of another run.
  static StoreContents of(const Path& store, const StoreContents& since);
  [[nodiscard]] bool is_same_run(const StoreContents& other) const;
};

// Updates a remote experiment from its local directory, in an order that leaves the remote one
// consistent after a crash at any step: checkpoints and files, the store, the manifest, and then
// deletions.
class Publisher {
 public:
  // `published` is what the lease's manifest holds. The references must outlive the publisher.
  Publisher(Path experiment, Path scratch, Lease& lease, Outbox& outbox, StoreContents published);

  enum class Scope : std::uint8_t {
    kIdle,        // of the loose files, those of trials that have no worker
    kRunning,     // and those of running trials
    kEverything,  // all that have changed, once the store is closed
  };
  // After a StorageError it may be called again, and does not repeat finished checkpoints. Returns
  // the seconds that it spent on the store's copy, which grow with the experiment.
  double publish(Scope scope);

 private:
  [[nodiscard]] bool copy_store(const Path& copy, Scope scope) const;
  void upload_checkpoints(const StoreContents& contents);
  void upload_loose_files(const StoreContents& contents, Scope scope);
  std::map<std::string, ObjectStore::Object> upload_state(const Path& copy);
  void collect_garbage();

  Path experiment_;
  Path scratch_;
  Lease& lease_;
  Outbox& outbox_;
  StoreContents published_;
  bool is_consistent_ = false;       // `published_` is confirmed, and its garbage is gone
  std::set<std::string> uploaded_;   // checkpoints that are completely uploaded
  std::set<std::string> unsettled_;  // checkpoints that may be in the store but not in `published_`
  std::set<std::string> spent_incoming_;  // folders that the next manifest does not need
  std::map<std::string, std::pair<FileStamp, ObjectStore::Object>> metadata_files_;
  std::int64_t state_uploads_ = 0;
  LooseFiles loose_;
  std::filesystem::file_time_type loose_since_;
};

}  // namespace tunewright::remote
