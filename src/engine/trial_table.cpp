#include "engine/trial_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/rerun.h"
#include "tunewright/error.h"

namespace tunewright {

TrialTable::TrialTable(const std::vector<Status>& statuses, std::vector<Trial> unfinished)
    : statuses_(statuses) {
  for (const Status status : statuses) {
    ++counts_[static_cast<std::size_t>(status)];
  }
  for (Trial& trial : unfinished) {
    --counts_[static_cast<std::size_t>(status(trial.number))];
    index(trial, true);
    trials_.emplace(trial.number, std::move(trial));
  }
}

void TrialTable::apply(const Fact& fact) {
  const bool is_created = std::holds_alternative<fact::Created>(fact.what);
  if (is_created) {
    if (fact.trial < size()) {
      --counts_[static_cast<std::size_t>(status(fact.trial))];
    } else {
      statuses_.push_back(Status::kPending);
    }
    trials_.try_emplace(fact.trial);
  }
  const auto found = trials_.find(fact.trial);
  if (found == trials_.end()) {
    return;
  }
  Trial& trial = found->second;
  const bool is_moved = std::holds_alternative<fact::Moved>(fact.what);
  if (is_moved) {
    index(trial, false);
  }
  tunewright::apply(trial, fact);
  if (is_created || is_moved) {
    index(trial, true);
  }
  if (is_moved && trial.is_finished()) {
    finished_.push_back(trial.number);
  }
}

void TrialTable::index(const Trial& trial, bool is_counted) {
  const auto tally = [&](std::size_t& count, bool applies) {
    if (applies) {
      is_counted ? ++count : --count;
    }
  };
  const auto list = [&](std::set<TrialId>& members, bool applies) {
    if (applies && is_counted) {
      members.insert(trial.number);
    } else if (applies) {
      members.erase(trial.number);
    }
  };
  const TrialState& state = trial.state;
  statuses_.at(trial.number) = state.status;
  tally(counts_[static_cast<std::size_t>(state.status)], true);
  const bool is_unstarted =
      state.status == Status::kPending && state.attempt == 0 && !state.is_held;
  tally(unstarted_, is_unstarted);
  list(added_, is_unstarted && is_added(trial.plan.memo));
  tally(held_, state.is_held && is_waiting(state.status));
  tally(held_pending_, state.is_held && state.status == Status::kPending);
  tally(workers_, state.phase != Phase::kIdle);
  list(pending_, state.status == Status::kPending);
  list(paused_, state.status == Status::kPaused);
  list(unscheduled_,
       is_waiting(state.status) && (state.reason != EndReason::kNone || is_rerun(trial.plan.memo)));
}

void TrialTable::forget_finished() {
  for (const TrialId number : finished_) {
    if (const Trial* trial = find(number); trial != nullptr && trial->is_finished()) {
      trials_.erase(number);
    }
  }
  finished_.clear();
}

std::size_t TrialTable::count(Status status) const {
  return counts_[static_cast<std::size_t>(status)];
}

std::size_t TrialTable::live() const {
  return count(Status::kPending) + count(Status::kRunning) + count(Status::kPaused);
}

const Trial* TrialTable::find(TrialId trial) const {
  const auto found = trials_.find(trial);
  return found == trials_.end() ? nullptr : &found->second;
}

const Trial& TrialTable::at(TrialId trial) const {
  const Trial* found = find(trial);
  if (found == nullptr) {
    throw InvalidArgument(fmt::format("trial {} is not live", trial));
  }
  return *found;
}

std::vector<TrialId> TrialTable::unfinished() const {
  std::vector<TrialId> numbers;
  for (const auto& [number, trial] : trials_) {
    if (!trial.is_finished()) {
      numbers.push_back(number);
    }
  }
  std::ranges::sort(numbers);
  return numbers;
}

const std::set<TrialId>& TrialTable::waiting(Status status) const {
  return status == Status::kPaused ? paused_ : pending_;
}

}  // namespace tunewright
