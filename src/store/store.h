#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/codec.h"
#include "core/fact.h"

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

// The one writer of an experiment's SQLite file. Every failure is a StorageError that names the
// place and the cause, and leaves what was committed intact. Not thread-safe.
class Store {
 public:
  // Takes the experiment's lock, creating the directory and the file if they are missing. A second
  // writer is refused and told who the first is.
  explicit Store(const std::filesystem::path& directory);
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  // Whether the directory holds a store. Never throws.
  static bool exists(const std::filesystem::path& directory);

  // What the experiment is: see docs/store-format.md for the keys. Empty in a new store.
  [[nodiscard]] Map definition() const;
  void set_definition(const Map& definition);

  // Appends the facts in one transaction, which survives the death of this process. If any is a
  // fact::Discarded, it also survives a power cut.
  void commit(std::span<const Fact> facts);
  // Records the policies' state and the unfinished trials as of the last committed fact.
  void save_snapshot(const Value& policies);
  // Records that the experiment has run this long, although nothing has happened.
  void save_elapsed(double elapsed_s);

  // The latest experiment time that was recorded.
  [[nodiscard]] double elapsed_s() const;
  [[nodiscard]] Snapshot load_snapshot() const;
  // Visits the facts after `sequence`, in order.
  void replay(Sequence sequence, const std::function<void(const Fact&)>& visit) const;
  // Visits one trial's facts, in order.
  void replay_trial(TrialId trial, const std::function<void(const Fact&)>& visit) const;
  // The finished trials that ended for this reason, by rising number.
  [[nodiscard]] std::vector<Trial> finished(EndReason reason) const;
  // The checkpoints that were saved and not discarded, oldest first.
  [[nodiscard]] std::vector<StoredCheckpoint> checkpoints() const;

  [[nodiscard]] const std::filesystem::path& directory() const;
  [[nodiscard]] ObjectFolder& objects();
  // The absolute path of the object folder.
  [[nodiscard]] const std::string& object_path() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tunewright
