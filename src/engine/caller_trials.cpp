#include <memory>
#include <utility>

#include "engine/controller.h"

// The part of the controller for trials that the caller runs itself, as in a Study.
namespace tunewright {

void Controller::attach(double now) {
  is_attached_ = true;
  state_.advance_to(now);
  enter(fact::Stage::Kind::kRunning, EndReason::kNone, "", "");
}

void Controller::handle_return(double now, TrialId trial, Map result) {
  state_.advance_to(now);
  const TrialState& state = state_.state(trial);
  policies_.charge(trials().at(trial), result);
  // There is nothing left to decide, so the policies see this result only in their closing calls.
  state_.record(trial, fact::Reported{.result = std::make_shared<const Map>(std::move(result)),
                                      .attempt = state.attempt,
                                      .position = state.position + 1});
  state_.announce(TrialEvent::Kind::kReported, trial);
  on_ended(trial, std::nullopt);
  settle();
}

void Controller::cancel(double now, TrialId trial) {
  state_.advance_to(now);
  terminate(trial, EndReason::kExperimentStopped);
  settle();
}

void Controller::detach(double now) {
  state_.advance_to(now);
  enter(trials().live() == 0 ? fact::Stage::Kind::kFinished : fact::Stage::Kind::kInterrupted,
        EndReason::kNone, "", "it was closed");
}

}  // namespace tunewright
