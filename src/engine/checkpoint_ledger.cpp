#include "engine/checkpoint_ledger.h"

#include <algorithm>
#include <limits>

namespace tunewright {

bool CheckpointLedger::Rank::operator<(const Rank& other) const {
  return is_better(other.score, score) || (!is_better(score, other.score) && key < other.key);
}

double CheckpointLedger::score(const Map& result, double now) const {
  if (!retention_.ranking) {
    return now;
  }
  return score_of(
      result.number(retention_.ranking->metric).value_or(std::numeric_limits<double>::quiet_NaN()),
      retention_.ranking->mode);
}

void CheckpointLedger::add(const CheckpointRef& checkpoint, double score) {
  const Rank rank{score, checkpoint.key};
  const auto added =
      entries_
          .insert_or_assign(rank.key, Entry{checkpoint, score, true, !retention_.per_experiment})
          .first;
  if (added != entries_.begin()) {
    if (auto& [key, previous] = *std::prev(added); key.owner == rank.key.owner) {
      previous.is_latest = false;
      garbage_candidates_.insert(key);
    }
  }
  if (retention_.per_experiment) {
    best_of_experiment_.insert(rank);
  }
  if (retention_.per_trial) {
    std::set<Rank>& best = best_of_trial_[rank.key.owner];
    best.insert(rank);
    if (std::ssize(best) > *retention_.per_trial) {
      demote(*best.begin());
    }
  }
  if (retention_.per_experiment && std::ssize(best_of_experiment_) > *retention_.per_experiment) {
    demote(*best_of_experiment_.begin());
  }
}

void CheckpointLedger::demote(Rank rank) {
  entries_.at(rank.key).is_among_best = false;
  best_of_experiment_.erase(rank);
  if (const auto best = best_of_trial_.find(rank.key.owner); best != best_of_trial_.end()) {
    best->second.erase(rank);
  }
  garbage_candidates_.insert(rank.key);
}

void CheckpointLedger::release(CheckpointKey key, TrialId user) {
  std::multiset<TrialId>& users = uses_.at(key);
  users.erase(users.find(user));
  if (users.empty()) {
    uses_.erase(key);
    garbage_candidates_.insert(key);
  }
}

std::set<TrialId> CheckpointLedger::users_of(CheckpointKey key) const {
  const auto found = uses_.find(key);
  return found == uses_.end() ? std::set<TrialId>()
                              : std::set<TrialId>(found->second.begin(), found->second.end());
}

auto CheckpointLedger::range_of(TrialId owner) const
    -> std::pair<Entries::const_iterator, Entries::const_iterator> {
  return {entries_.lower_bound({owner, 0}), entries_.lower_bound({owner + 1, 0})};
}

bool CheckpointLedger::has_path(TrialId owner, const std::string& path) const {
  const auto [first, last] = range_of(owner);
  return std::any_of(first, last,
                     [&](const auto& it) { return it.second.checkpoint.path == path; });
}

std::optional<CheckpointRef> CheckpointLedger::newest_kept(TrialId owner) const {
  for (auto [first, entry] = range_of(owner); entry != first;) {
    if ((--entry)->second.is_kept()) {
      return entry->second.checkpoint;
    }
  }
  return std::nullopt;
}

void CheckpointLedger::retire(TrialId owner) {
  best_of_trial_.erase(owner);
  if (retention_.per_experiment) {
    return;
  }
  for (auto [entry, last] = range_of(owner); entry != last;) {
    entry = entry->second.is_kept() ? entries_.erase(entry) : std::next(entry);
  }
}

std::vector<fact::Discarded> CheckpointLedger::collect() {
  std::vector<fact::Discarded> garbage;
  for (const CheckpointKey key : std::exchange(garbage_candidates_, {})) {
    const auto entry = entries_.find(key);
    if (entry != entries_.end() && !entry->second.is_kept() && !is_used(key)) {
      const CheckpointRef& checkpoint = entry->second.checkpoint;
      garbage.push_back({key, checkpoint.foreign ? "" : checkpoint.path});
      entries_.erase(entry);
    }
  }
  return garbage;
}

}  // namespace tunewright
