#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/fact.h"
#include "store/schema.h"
#include "store/sqlite.h"
#include "store/store.h"

namespace tunewright {

// A trial and the sequence of its latest fact, where the chain of its `previous` links starts.
struct TrackedTrial {
  Trial trial;
  Sequence last = 0;
};
using TrackedTrials = std::map<TrialId, TrackedTrial>;

// What is known of a finished trial without decoding it.
struct Outcome {
  Status status = Status::kPending;
  EndReason reason = EndReason::kNone;
  Sequence last = 0;  // 0 for a trial that is not finished
};

// Every trial as of the fact at `sequence`.
struct TrialIndex {
  Sequence sequence = 0;
  std::vector<Outcome> outcomes;  // by number
  TrackedTrials unfinished;
};

using FactVisitor = std::function<void(Sequence, const Fact&)>;

// Every query on a store, for the writer and for readers. A reader makes the calls that must agree
// within one transaction. A row that fails its checksum or cannot be decoded is a DamageError.
class Journal {
 public:
  // The bytes of a new store file.
  static std::string blank_image(const Origin& origin);

  // Throws StorageError unless the database is a store that this version can read.
  explicit Journal(sqlite::Database database);

  [[nodiscard]] const sqlite::Database& database() const { return database_; }
  [[nodiscard]] const std::string& object_path() const { return object_path_; }
  [[nodiscard]] std::int64_t format_version() const { return format_version_; }
  // Reads the whole file, and throws DamageError if a page is damaged or a fact is missing.
  void verify() const;

  // Null if the key is absent.
  [[nodiscard]] Value meta(std::string_view key) const;
  [[nodiscard]] Origin origin() const;
  [[nodiscard]] Map definition() const;
  [[nodiscard]] Sequence last_sequence() const;
  [[nodiscard]] double elapsed_s() const;
  [[nodiscard]] std::optional<fact::Stage> stage() const;
  // The facts of kind fact::Steered, in order, without the first so many.
  [[nodiscard]] std::vector<Fact> requests(std::size_t known = 0) const;

  // Brings an index, which may be a new one, up to the last fact.
  void update(TrialIndex& index) const;
  [[nodiscard]] Snapshot snapshot() const;
  // The record that save_snapshot stores under meta::kSnapshot.
  static Map snapshot_record(Sequence sequence, TrialId trials, const TrackedTrials& unfinished);

  // Each visits in order: the facts in (after, last]; one trial's facts up to the one at `last`;
  // all of kind fact::Logged.
  void visit_range(Sequence after, Sequence last, const FactVisitor& visit) const;
  void visit_trial(Sequence last, const FactVisitor& visit) const;
  void visit_logged(const FactVisitor& visit) const;
  // The sequences of one trial's facts in (after, last], in order.
  [[nodiscard]] std::vector<Sequence> chain(Sequence after, Sequence last) const;
  [[nodiscard]] Fact fact_at(Sequence sequence) const;
  // As fact_at, but a result holds only the numbers at these flat keys, which is many times quicker
  // than decoding it.
  [[nodiscard]] Fact skim(Sequence sequence, std::span<const std::string> keys) const;
  // Every report up to `last`, with its result still packed.
  void visit_reports(Sequence last,
                     const std::function<void(TrialId, std::int64_t position,
                                              std::string_view result)>& visit) const;
  // The packed last result of every finished trial.
  void visit_last_results(
      const std::function<void(TrialId, Sequence last, std::string_view result)>& visit) const;

  [[nodiscard]] std::optional<TrackedTrial> finished(TrialId trial) const;
  [[nodiscard]] std::vector<Trial> finished(EndReason reason) const;
  // A trial after its fact at `last`, whatever happened to it later.
  [[nodiscard]] Trial trial_at(TrialId trial, Sequence last) const;
  // As trial_at but quicker, and perhaps with only the fields that outline.h keeps.
  [[nodiscard]] Trial outline_at(TrialId trial, Sequence last) const;

  // Oldest first: all that are kept, or those of one owner.
  [[nodiscard]] std::vector<StoredCheckpoint> checkpoints(std::optional<TrialId> owner) const;
  // What list_checkpoint gave when a checkpoint that is still kept was saved, or empty.
  [[nodiscard]] std::string checkpoint_listing(CheckpointKey key) const;

 private:
  struct SavedSnapshot {
    Sequence sequence = 0;
    std::size_t trials = 0;
    TrackedTrials unfinished;
  };

  template <typename Decode>
  auto decoded(const Decode& decode) const;
  template <typename Row>
  Row verified(const sqlite::Query& columns) const;
  [[noreturn]] void fail_damaged(std::string_view cause) const;
  [[nodiscard]] SavedSnapshot saved_snapshot() const;
  void require_fact(sqlite::Query& row) const;
  [[nodiscard]] Fact fact_in(const sqlite::Query& row) const;
  [[nodiscard]] Trial trial_in(const sqlite::Query& row) const;
  [[nodiscard]] Outcome outcome_in(const sqlite::Query& row) const;
  [[nodiscard]] Outcome& outcome_for(TrialIndex& index, TrialId trial) const;
  void visit_rows(sqlite::Query&& rows, const FactVisitor& visit) const;
  void start_from_snapshot(TrialIndex& index) const;

  sqlite::Database database_;
  std::string object_path_;
  std::int64_t format_version_ = 0;
};

}  // namespace tunewright
