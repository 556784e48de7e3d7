#include "schedule/pausing.h"

#include "model/keys.h"

namespace tunewright {

CheckpointAge checkpoint_age(const TrialView& view, TrialId trial, const Map& result) {
  const std::optional<std::int64_t> saved = view.checkpoint_iteration(trial);
  if (!saved) {
    return CheckpointAge::kNone;
  }
  return static_cast<double>(*saved) >= result.number(keys::kIteration).value_or(0)
             ? CheckpointAge::kFresh
             : CheckpointAge::kStale;
}

bool is_winding_up(const TrialView& view) {
  return !view.expects_trials() && view.count(Status::kRunning) + view.count(Status::kPending) == 0;
}

Choice stop_paused(const TrialView& view, std::span<const TrialId> trials) {
  Choice choice;
  for (const TrialId trial : trials) {
    if (view.status(trial) == Status::kPaused) {
      choice.effects.emplace_back(effect::Stop{trial});
    }
  }
  return choice;
}

}  // namespace tunewright
