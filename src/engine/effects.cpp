#include <iterator>

#include "base/overloaded.h"
#include "engine/controller.h"

// The part of the controller that carries out schedulers' effects. Effects wait in a queue, so a
// scheduler is never re-entered in the middle of a call.
namespace tunewright {

void Controller::queue(Effects effects) {
  std::ranges::move(effects, std::back_inserter(effects_));
}

void Controller::carry_out_effects() {
  while (!effects_.empty()) {
    Effect effect = std::move(effects_.front());
    effects_.pop_front();
    carry_out(std::move(effect));
  }
}

void Controller::carry_out(Effect effect) {
  const auto on_trial = Overloaded{
      [&](const effect::Stop& stop) { terminate(stop.trial, EndReason::kScheduler); },
      [&](const effect::Pause& request) { pause(request.trial); },
      [&](const effect::Release& release) {
        state_.move(release.trial, [](TrialState& state) {
          state.status = state.status == Status::kPaused ? Status::kPending : state.status;
        });
      },
      [&](const effect::Offer& offer) { lifecycle_.offer(offer.trial); },
      [&](const effect::Withdraw& withdraw) {
        state_.move(withdraw.trial, [](TrialState& state) { state.offer.reset(); });
      },
      [&](effect::Reconfigure& change) {
        lifecycle_.reconfigure(change.trial, std::move(change.config), std::move(change.tag),
                               change.donor);
      },
      [&](const effect::Resize& resize) {
        require_possible(resize.resources);
        TrialPlan plan = trials().at(resize.trial).plan;
        plan.resources = resize.resources;
        requests_differ_ = true;
        state_.record(resize.trial, fact::Reconfigured{std::move(plan), std::nullopt});
      },
      [&](const effect::TellSearcher& tell) {
        using Call = fact::PolicyCall::Call;
        state_.record(tell.trial, fact::PolicyCall{tell.paused ? Call::kPaused : Call::kUnpaused});
        policies_.source().on_pause(tell.trial, tell.paused);
      },
  };
  const auto is_open = [&](TrialId trial) {
    const Trial* record = trials().find(trial);
    return record != nullptr && record->state.reason == EndReason::kNone;
  };
  std::visit(Overloaded{
                 [&](effect::Log& log) {
                   state_.record(kNoTrial, fact::Logged{std::move(log.file), std::move(log.line),
                                                        std::move(log.copy_from)});
                 },
                 [&](effect::Warn& warning) { state_.warn(warning.message); },
                 [&](effect::StopExperiment&) {
                   end_experiment(EndReason::kExperimentStopped, "its scheduler stopped it");
                 },
                 // These two apply only to a result that is being judged.
                 [](effect::Annotate& /*annotation*/) {},
                 [](effect::SetFidelity& /*fidelity*/) {},
                 [&](auto& about_a_trial) {
                   if (is_open(about_a_trial.trial)) {
                     on_trial(about_a_trial);
                   }
                 },
             },
             effect);
}

// A worker that is training pauses at its next result, so that no work is lost.
void Controller::pause(TrialId trial) {
  state_.move(trial, [&](TrialState& state) {
    if (state.status != Status::kRunning) {
      return;
    }
    state.intent = Intent::kPause;
    if (trial == lifecycle_.reporter() || state.phase != Phase::kTraining) {
      state.status = Status::kPaused;
    }
  });
}

void Controller::terminate(TrialId trial, EndReason reason) {
  if (state_.state(trial).reason == EndReason::kNone) {
    notify_closed(trial, reason);
  } else {
    reason = state_.state(trial).reason;
  }
  if (state_.state(trial).phase == Phase::kIdle) {
    lifecycle_.break_promise(trial);
  }
  state_.move(trial, [&](TrialState& state) {
    state.status = Status::kTerminated;
    state.intent = Intent::kEnd;
    state.reason = reason;
  });
  lifecycle_.stop_now(trial);
}

}  // namespace tunewright
