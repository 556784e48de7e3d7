#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "search/source.h"
#include "tunewright/scheduler.h"

namespace tunewright {

// The controller's side of a slot decision.
struct FreeSlot {
  // A worker could start now. If false, only a queued start has any use.
  bool has_room = false;
  // The pool is elastic and has no trial, so it gets a node only once a trial asks for one.
  bool grows_on_demand = false;
  // The live trials, paused ones included, are at the concurrency limit.
  bool is_at_limit = false;
  // A pending trial has never started.
  bool has_queued_trial = false;
  // Asks the experiment's source for the next trial's config.
  std::function<Answer()> propose;
};

namespace slot {

// Creates a trial and starts it.
struct Start {
  Proposal proposal;
  // Leaves the trial pending instead, until a Resume names it.
  bool is_queued = false;
};
// Carries out the effects, then starts the pending or paused trial, if the choice names one.
struct Resume {
  Choice choice;
};

}  // namespace slot

// Wait leaves the slot empty until the next event.
using SlotDecision = std::variant<slot::Start, slot::Resume, Wait>;

// Decides what a free slot is used for. After every event the controller asks again and again,
// until a decision changes nothing.
//
// A slot policy gets no events and has no saved state. One that learns from results, such as a
// model of learning curves, is also the experiment's Scheduler, and keeps its state as that.
class SlotPolicy {
 public:
  virtual ~SlotPolicy() = default;

  virtual SlotDecision decide(const TrialView& view, const FreeSlot& slot) = 0;
  // Called in place of each slot::Resume that a resumed experiment replays, to repeat any change of
  // state that came with it. The other decisions must change no state.
  virtual void replay_resume(const TrialView& /*view*/) {}
};

// The usual slot policy. It queues a config from the source as late as the scheduler's traits
// allow, when the source knows the most, and lets Scheduler::choose pick among the waiting trials.
class SchedulerSlotPolicy final : public SlotPolicy {
 public:
  explicit SchedulerSlotPolicy(std::shared_ptr<Scheduler> scheduler)
      : scheduler_(std::move(scheduler)), traits_(scheduler_->traits()) {}

  SlotDecision decide(const TrialView& view, const FreeSlot& slot) override;
  void replay_resume(const TrialView& view) override { scheduler_->choose(view); }

 private:
  [[nodiscard]] bool wants_new_trial(const TrialView& view, const FreeSlot& slot) const;

  std::shared_ptr<Scheduler> scheduler_;
  Scheduler::Traits traits_;
};

}  // namespace tunewright
