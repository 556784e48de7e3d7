#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/codec.h"
#include "model/fact.h"

namespace tunewright {

// A fact's place in the journal, from 1.
using Sequence = std::int64_t;

// The state of an experiment after the fact at `sequence`.
struct Snapshot {
  Sequence sequence = 0;
  std::vector<Status> statuses;   // of every trial, by number
  std::vector<Trial> unfinished;  // by rising number
  Value policies;                 // null if none were saved
};

struct StoredCheckpoint {
  CheckpointRef checkpoint;
  double score = 0;
};

// When and where a store was made.
struct Origin {
  std::int64_t run = 1;  // counts the stores of one directory
  std::int64_t unix_time = 0;
  std::string host;
};

// The one writer of an experiment's SQLite file. Every failure is a StorageError that names the
// place and the cause, and leaves what was committed intact. Not thread-safe.
class Store {
 public:
  // Takes the experiment's lock, creating the directory and the file if they are missing. A second
  // writer is refused and told who the first is. An existing store is verified, and one of an older
  // format is upgraded; damage is a DamageError, and nothing is changed then.
  explicit Store(const std::filesystem::path& directory);
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  // Whether the directory holds a store. Never throws.
  static bool exists(const std::filesystem::path& directory);
  // Sets the directory's store aside, if it has one, so that the next Store starts empty. The old
  // one stays readable through its experiment_state file, and by the readers that have it open.
  static void archive(const std::filesystem::path& directory);
  // Makes an archived store the one that its directory stands for, and archives the present one.
  static void unarchive(const std::filesystem::path& store);

  // Throws StorageError if the directory's path no longer leads to this store. The store follows a
  // rename, but whatever uses that path would then write into another experiment.
  void require_in_place() const;
  // Throws StorageError if the directory has been removed, so that commits would be lost.
  void require_existing() const;

  // For the user, about what the store was like when it was opened.
  [[nodiscard]] const std::vector<std::string>& warnings() const;
  [[nodiscard]] Origin origin() const;
  // What the experiment is: see docs/store-format.md for the keys. Empty in a new store.
  [[nodiscard]] Map definition() const;
  void set_definition(const Map& definition);

  // Appends the facts in one transaction, which survives the death of this process. A power cut may
  // lose it until sync_commits (os/trash.h) has run.
  void commit(std::span<const Fact> facts);
  // Records the policies' state and the unfinished trials as of the last committed fact.
  void save_snapshot(const Value& policies);
  // Records that the experiment has run this long, although no fact is that late.
  void save_elapsed(double elapsed_s);

  // The latest experiment time that was recorded.
  [[nodiscard]] double elapsed_s() const;
  [[nodiscard]] Snapshot load_snapshot() const;
  // Visits the facts after `sequence`, in order.
  void replay(Sequence sequence, const std::function<void(const Fact&)>& visit) const;
  // Visits one trial's facts, in order.
  void replay_trial(TrialId trial, const std::function<void(const Fact&)>& visit) const;
  // Visits the facts of kind fact::Logged, in order.
  void replay_logged(const std::function<void(const Fact&)>& visit) const;
  // The facts of kind fact::Steered, in order.
  [[nodiscard]] std::vector<Fact> requests() const;
  // How many trials have been created.
  [[nodiscard]] TrialId trial_count() const;
  // As of the last committed fact, by rising number.
  [[nodiscard]] std::vector<Trial> unfinished() const;
  // As of the last committed fact, finished or not. Throws InvalidArgument if there is none.
  [[nodiscard]] Trial trial(TrialId number) const;
  // The finished trials that ended for this reason, by rising number.
  [[nodiscard]] std::vector<Trial> finished(EndReason reason) const;
  // The checkpoints that were saved and not discarded, oldest first: all, or one owner's.
  [[nodiscard]] std::vector<StoredCheckpoint> checkpoints(std::optional<TrialId> owner = {}) const;

  [[nodiscard]] const std::filesystem::path& directory() const;
  [[nodiscard]] ObjectFolder& objects();
  // The absolute path of the object folder.
  [[nodiscard]] const std::string& object_path() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tunewright
