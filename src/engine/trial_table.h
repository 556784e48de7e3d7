#pragma once

#include <array>
#include <set>
#include <unordered_map>
#include <vector>

#include "model/fact.h"

namespace tunewright {

// The trials in memory. They change only through facts. Of a finished trial, only the status is
// kept.
class TrialTable {
 public:
  TrialTable() = default;
  TrialTable(const std::vector<Status>& statuses, std::vector<Trial> unfinished);

  void apply(const Fact& fact);
  // Until this is called, `find` still gives the trials that have finished.
  void forget_finished();

  [[nodiscard]] TrialId size() const { return std::ssize(statuses_); }
  [[nodiscard]] Status status(TrialId trial) const { return statuses_.at(trial); }
  [[nodiscard]] std::size_t count(Status status) const;
  [[nodiscard]] std::size_t live() const;
  [[nodiscard]] std::size_t unstarted() const { return unstarted_; }
  [[nodiscard]] std::size_t workers() const { return workers_; }
  // The waiting trials that the user has paused: all, and those that are pending.
  [[nodiscard]] std::size_t held() const { return held_; }
  [[nodiscard]] std::size_t held_pending() const { return held_pending_; }

  // Null after forget_finished has dropped the trial. References stay valid until then.
  [[nodiscard]] const Trial* find(TrialId trial) const;
  [[nodiscard]] const Trial& at(TrialId trial) const;
  // By rising number.
  [[nodiscard]] std::vector<TrialId> unfinished() const;
  [[nodiscard]] const std::set<TrialId>& waiting(Status status) const;
  // Waiting trials that no scheduler would choose: reruns, and those that have had their closing
  // call and run again only for a last checkpoint.
  [[nodiscard]] const std::set<TrialId>& unscheduled() const { return unscheduled_; }
  // The trials that the user has added, until they first start.
  [[nodiscard]] const std::set<TrialId>& added() const { return added_; }

 private:
  void index(const Trial& trial, bool is_counted);

  std::vector<Status> statuses_;
  std::unordered_map<TrialId, Trial> trials_;
  std::vector<TrialId> finished_;
  std::array<std::size_t, 5> counts_{};
  std::size_t unstarted_ = 0;
  std::size_t workers_ = 0;
  std::size_t held_ = 0;
  std::size_t held_pending_ = 0;
  std::set<TrialId> pending_;
  std::set<TrialId> paused_;
  std::set<TrialId> unscheduled_;
  std::set<TrialId> added_;
};

}  // namespace tunewright
