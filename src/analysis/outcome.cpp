#include "analysis/outcome.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analysis/experiment.h"
#include "model/keys.h"

namespace tunewright {

std::string_view to_string(TrialOutcome outcome) {
  constexpr std::array<std::string_view, kOutcomes> kNames = {
      "completed", "stopped early", "cut short", "failed", "running", "paused", "pending"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

const Value* scheduler_setting(const Map& definition, std::string_view key) {
  const Value* own = definition.find_flat(fmt::format("scheduler/{}", key));
  return own != nullptr ? own : definition.find_flat(fmt::format("scheduler/based_on/{}", key));
}

OutcomeRules::OutcomeRules(const Map& definition) {
  const Value* max_t = scheduler_setting(definition, "max_t");
  const Value* key = scheduler_setting(definition, "time_attr");
  max_t_ = max_t != nullptr ? max_t->number() : std::nullopt;
  length_key_ = max_t_ && key != nullptr && key->is_string() ? key->as_string() : keys::kIteration;
}

double OutcomeRules::length_of(const Trial& trial) const {
  return trial.latest(length_key_).value_or(static_cast<double>(trial.state.position));
}

TrialOutcome OutcomeRules::outcome_of(Status status, EndReason reason, double length,
                                      double longest) const {
  switch (status) {
    case Status::kPending:
      return TrialOutcome::kPending;
    case Status::kRunning:
      return TrialOutcome::kRunning;
    case Status::kPaused:
      return TrialOutcome::kPaused;
    case Status::kError:
      return TrialOutcome::kFailed;
    case Status::kTerminated:
      break;
  }
  if (reason == EndReason::kRequested) {
    return TrialOutcome::kStoppedEarly;
  }
  if (reason == EndReason::kScheduler) {
    return length >= max_t_.value_or(longest) ? TrialOutcome::kCompleted
                                              : TrialOutcome::kStoppedEarly;
  }
  return reason == EndReason::kReturned || reason == EndReason::kCondition
             ? TrialOutcome::kCompleted
             : TrialOutcome::kCutShort;
}

TrialOutcome OutcomeRules::outcome_of(const Trial& trial, double longest) const {
  const bool is_held = trial.state.is_held && trial.state.status == Status::kPending;
  return outcome_of(is_held ? Status::kPaused : trial.state.status, trial.state.reason,
                    length_of(trial), longest);
}

std::vector<TrialOutcome> outcomes_of(const Experiment& experiment) {
  const OutcomeRules rules(experiment.definition());
  std::vector<EndReason> reasons;
  for (TrialId number = 0; number < experiment.size(); ++number) {
    reasons.push_back(experiment.reason(number));
  }
  // Reading every trial's last result is slow, and only a scheduler's stops need it.
  std::vector<std::optional<double>> lengths(reasons.size());
  if (std::ranges::count(reasons, EndReason::kScheduler) > 0) {
    lengths = experiment.latest(rules.length_key());
  }
  double longest = 0;
  for (const std::optional<double>& length : lengths) {
    longest = std::max(longest, length.value_or(0));
  }
  std::vector<TrialOutcome> outcomes;
  for (TrialId number = 0; number < std::ssize(reasons); ++number) {
    outcomes.push_back(rules.outcome_of(experiment.status(number), reasons[number],
                                        lengths[number].value_or(0), longest));
  }
  return outcomes;
}

}  // namespace tunewright
