#include "engine/slot_policy.h"

namespace tunewright {

bool SchedulerSlotPolicy::wants_new_trial(const TrialView& view, const FreeSlot& slot) const {
  if (slot.is_at_limit && !traits_.limits_running_only) {
    return false;
  }
  return traits_.wants_queue
             ? !slot.has_queued_trial
             : view.count(Status::kPending) == 0 && (slot.has_room || slot.grows_on_demand);
}

SlotDecision SchedulerSlotPolicy::decide(const TrialView& view, const FreeSlot& slot) {
  if (traits_.resumes_first && slot.has_room && view.count(Status::kPaused) > 0) {
    if (Choice choice = scheduler_->choose(view); choice.trial || !choice.effects.empty()) {
      return slot::Resume{std::move(choice)};
    }
  }
  Wait wait;
  if (wants_new_trial(view, slot)) {
    Answer answer = slot.propose();
    if (auto* proposal = std::get_if<Proposal>(&answer)) {
      return slot::Start{.proposal = std::move(*proposal), .is_queued = true};
    }
    if (const auto* source_wait = std::get_if<Wait>(&answer)) {
      wait = *source_wait;
    }
  }
  const bool has_pending = view.count(Status::kPending) > 0;
  // A scheduler that sees only paused trials may conclude that no more will come and cut a bracket,
  // so it is not asked while the source is computing a config.
  const bool expects_trial = wait.is_working && !has_pending && view.count(Status::kRunning) == 0;
  if (!slot.has_room || expects_trial || (!has_pending && view.count(Status::kPaused) == 0)) {
    return wait;
  }
  Choice choice = scheduler_->choose(view);
  if (!choice.trial && choice.effects.empty()) {
    return wait;
  }
  return slot::Resume{std::move(choice)};
}

}  // namespace tunewright
