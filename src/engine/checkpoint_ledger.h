#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/settings.h"
#include "model/fact.h"

namespace tunewright {

// Tracks which checkpoints retention keeps and which ones trials still use. A checkpoint is garbage
// once it is neither kept nor used.
class CheckpointLedger {
 public:
  explicit CheckpointLedger(Retention retention) : retention_(std::move(retention)) {}

  // The rank of a checkpoint that goes with this result; higher is better.
  [[nodiscard]] double score(const Map& result, double now) const;
  // Each trial's checkpoints must come oldest first.
  void add(const CheckpointRef& checkpoint, double score);

  // Uses are counted, and may begin before the checkpoint is added.
  void use(CheckpointKey key, TrialId user) { uses_[key].insert(user); }
  void release(CheckpointKey key, TrialId user);
  [[nodiscard]] bool is_used(CheckpointKey key) const { return uses_.contains(key); }
  [[nodiscard]] std::set<TrialId> users_of(CheckpointKey key) const;

  [[nodiscard]] bool contains(CheckpointKey key) const { return entries_.contains(key); }
  [[nodiscard]] bool has_path(TrialId owner, const std::string& path) const;
  // The owner's newest checkpoint that retention keeps.
  [[nodiscard]] std::optional<CheckpointRef> newest_kept(TrialId owner) const;

  // Call when a trial has finished. Its permanently kept checkpoints then need no entry in memory.
  void retire(TrialId owner);
  // Removes and returns what has become garbage since the last call.
  std::vector<fact::Discarded> collect();

 private:
  struct Rank {
    double score;
    CheckpointKey key;

    // Worse comes first; among equals, older.
    bool operator<(const Rank& other) const;
  };
  struct Entry {
    CheckpointRef checkpoint;
    double score = 0;
    bool is_among_best = true;
    bool is_latest = false;

    [[nodiscard]] bool is_kept() const { return is_among_best || is_latest; }
  };
  using Entries = std::map<CheckpointKey, Entry>;

  [[nodiscard]] std::pair<Entries::const_iterator, Entries::const_iterator> range_of(
      TrialId owner) const;
  void demote(Rank rank);

  Retention retention_;
  Entries entries_;
  std::map<CheckpointKey, std::multiset<TrialId>> uses_;
  std::unordered_map<TrialId, std::set<Rank>> best_of_trial_;
  std::set<Rank> best_of_experiment_;
  std::set<CheckpointKey> garbage_candidates_;
};

}  // namespace tunewright
