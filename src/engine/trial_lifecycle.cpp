#include "engine/trial_lifecycle.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/values.h"
#include "model/rerun.h"

namespace tunewright {
namespace {

bool is_promise(const std::optional<CheckpointRef>& checkpoint) {
  return checkpoint && checkpoint->path.empty();
}

std::int64_t saved_position(const TrialState& state) {
  return state.resume ? state.resume->position : 0;
}

void rewind_to_checkpoint(TrialState& state) { state.position = saved_position(state); }

// Parameters that a scheduler adds or changes are shown beside the searched ones.
Map varied_after(const TrialPlan& plan, const Map& config) {
  Map varied = plan.varied;
  for_each_flat(config, [&](std::string_view key, const Value& value) {
    const Value* before = plan.config.find_flat(key);
    if (before == nullptr || *before != value) {
      varied.set(key, value);
    }
  });
  return varied;
}

}  // namespace

bool TrialLifecycle::can_start(TrialId trial) const {
  const Trial& record = state_.trials().at(trial);
  return is_waiting(record.state.status) && record.state.phase == Phase::kIdle &&
         !record.state.is_held && !is_promise(record.state.resume) && place(record);
}

std::optional<Placement> TrialLifecycle::place(const Trial& trial) const {
  return state_.pool().find(trial.plan.resources,
                            losses_.nodes_to_avoid(trial.number, state_.trials()));
}

std::optional<double> TrialLifecycle::time_limit(const TrialState& state,
                                                 std::optional<double> budget_s) const {
  std::optional<double> limit;
  if (budget_s) {
    limit = *budget_s - state.started_at;
  }
  if (settings_.trial_timeout_s) {
    const double left = *settings_.trial_timeout_s - state.run_time_s;
    limit = std::max(0.0, std::min(limit.value_or(left), left));
  }
  return limit;
}

void TrialLifecycle::start(TrialId trial) {
  const Trial& record = state_.trials().at(trial);
  state_.move(trial, [&](TrialState& state) {
    state.status = Status::kRunning;
    state.phase = Phase::kTraining;
    state.intent = Intent::kContinue;
    state.placement = place(record).value();
    state.started_at = state_.now();
    ++state.attempt;
    rewind_to_checkpoint(state);
  });
  state_.announce(TrialEvent::Kind::kStarted, trial);
  state_.command(trial,
                 command::Start{.attempt = record.state.attempt,
                                .id = record.plan.id,
                                .name = record.plan.name,
                                .directory = record.plan.directory,
                                .config = record.plan.config,
                                .placement = record.state.placement,
                                .restore = record.state.resume,
                                .time_limit_s = time_limit(record.state, settings_.time_budget_s),
                                .seed = trial_seed(settings_.seed, trial, record.plan.memo)});
}

void TrialLifecycle::follow_time_budget(std::optional<double> previous_s) {
  for (const TrialId trial : state_.trials().unfinished()) {
    const TrialState& state = state_.state(trial);
    const std::optional<double> before = time_limit(state, previous_s);
    const std::optional<double> after = time_limit(state, settings_.time_budget_s);
    if (state.phase != Phase::kIdle && before && before != after) {
      state_.command(trial, command::Extend{after.value_or(HUGE_VAL) - *before});
    }
  }
}

// The trial's status stays kRunning, so that it is pending once its worker has ended.
void TrialLifecycle::release_worker_if_held(TrialId trial) {
  const TrialState& state = state_.state(trial);
  if (state.is_held && state.status == Status::kRunning &&
      (settings_.saving == Saving::kOnRequest || is_saved(trial))) {
    state_.move(trial, [](TrialState& next) { next.intent = Intent::kPause; });
  }
}

void TrialLifecycle::answer_report(bool must_save) {
  const TrialId trial = reporter_.value();
  release_worker_if_held(trial);
  const TrialState& now = state_.state(trial);
  const bool is_promise_due = has_promised(trial) && now.position >= now.judged;
  const bool wants_state = must_save || now.intent == Intent::kPause ||
                           now.intent == Intent::kSwitch ||
                           (now.intent == Intent::kEnd && settings_.checkpoint_at_end);
  const bool saves = settings_.saving == Saving::kOnRequest &&
                     (is_promise_due || (wants_state && !is_saved(trial)));
  reporter_.reset();
  if (saves) {
    state_.move(trial, [](TrialState& state) { state.phase = Phase::kSaving; });
    state_.command(trial, command::Save{});
  } else {
    settle(trial);
  }
}

void TrialLifecycle::settle(TrialId trial) {
  switch (state_.state(trial).intent) {
    case Intent::kContinue:
      if (state_.state(trial).phase != Phase::kTraining) {
        state_.move(trial, [](TrialState& state) { state.phase = Phase::kTraining; });
      }
      state_.command(trial, command::Continue{});
      break;
    case Intent::kSwitch:
      switch_in_place(trial);
      break;
    case Intent::kPause:
      stop(trial, false);
      break;
    case Intent::kEnd:
      stop(trial, true);
      break;
  }
}

void TrialLifecycle::switch_in_place(TrialId trial) {
  const Trial& record = state_.trials().at(trial);
  // A running function cannot take a new config, so it is restarted.
  const bool takes_config = settings_.saving != Saving::kWithReports;
  if (takes_config && !is_promise(record.state.resume)) {
    state_.move(trial, [](TrialState& state) {
      state.phase = Phase::kTraining;
      state.intent = Intent::kContinue;
      rewind_to_checkpoint(state);
    });
    state_.command(trial, command::Switch{record.plan.config, record.state.resume});
  } else if (takes_config && can_save_now(record.state.resume->key.owner)) {
    state_.move(trial, [](TrialState& state) { state.phase = Phase::kBlocked; });
  } else {
    stop(trial, false);  // the donor may need these resources to reach the promised state
  }
}

void TrialLifecycle::stop_now(TrialId trial) {
  const TrialState& state = state_.state(trial);
  if (trial != reporter_ && (state.phase == Phase::kTraining || state.phase == Phase::kBlocked)) {
    stop(trial, state.intent == Intent::kEnd);
  }
}

void TrialLifecycle::stop(TrialId trial, bool is_final) {
  state_.move(trial, [](TrialState& state) { state.phase = Phase::kStopping; });
  state_.command(trial, command::Stop{is_final});
}

CheckpointKey TrialLifecycle::next_checkpoint(TrialId trial) const {
  return {trial, state_.state(trial).checkpoints};
}

std::string TrialLifecycle::name_for(TrialId trial, const StagedCheckpoint& staged) const {
  const Trial& record = state_.trials().at(trial);
  if (staged.name.empty()) {
    return fmt::format("checkpoint_{:06}", record.state.checkpoints);
  }
  // A retried trial requests the same names as its first attempt did.
  const bool is_taken = state_.ledger().has_path(trial, record.plan.directory + "/" + staged.name);
  return is_taken ? fmt::format("{}_{}", staged.name, record.state.checkpoints) : staged.name;
}

void TrialLifecycle::accept(TrialId trial, const StagedCheckpoint& staged) {
  const Trial& record = state_.trials().at(trial);
  const CheckpointRef checkpoint{
      .key = next_checkpoint(trial),
      .path = staged.foreign ? staged.path : record.plan.directory + "/" + name_for(trial, staged),
      .foreign = staged.foreign,
      .counters = counters_of(*record.last_result),
      .position = record.state.position,
      .note = staged.note};
  const bool is_promised = has_promised(trial);
  // A trial that was given a donor's checkpoint while it was saving goes on from the donor's.
  const std::optional<CheckpointRef> donated = is_saved(trial) ? record.state.resume : std::nullopt;
  state_.record(trial,
                fact::Saved{checkpoint, state_.ledger().score(*record.last_result, state_.now()),
                            staged.foreign ? "" : staged.path});
  state_.announce(TrialEvent::Kind::kSaved, trial);
  if (donated) {
    state_.move(trial, [&](TrialState& state) { state.resume = donated; });
  }
  if (is_promised) {
    fulfil(checkpoint.key, checkpoint);
  }
}

void TrialLifecycle::refuse(const std::optional<StagedCheckpoint>& staged) {
  if (staged && !staged->foreign) {
    state_.record(kNoTrial, fact::Discarded{{kNoTrial, -1}, staged->path});
  }
}

void TrialLifecycle::on_saved(TrialId trial, const std::optional<StagedCheckpoint>& staged) {
  staged ? accept(trial, *staged) : break_promise(trial);
  if (state_.state(trial).phase == Phase::kSaving) {
    settle(trial);
  }
}

bool TrialLifecycle::has_promised(TrialId trial) const {
  return state_.ledger().is_used(next_checkpoint(trial));
}

void TrialLifecycle::break_promise(TrialId trial) {
  if (has_promised(trial)) {
    const std::optional<CheckpointRef> latest = state_.state(trial).resume;
    fulfil(next_checkpoint(trial), is_promise(latest) ? std::nullopt : latest);
  }
}

void TrialLifecycle::postpone_promise(TrialId trial) {
  const TrialState& state = state_.state(trial);
  if (state.reason != EndReason::kNone || saved_position(state) >= state.judged) {
    break_promise(trial);  // the trial will not reach the promised state again
    return;
  }
  for (const TrialId user : state_.ledger().users_of(next_checkpoint(trial))) {
    if (state_.state(user).phase == Phase::kBlocked) {
      stop(user, false);
    }
  }
}

void TrialLifecycle::fulfil(CheckpointKey promise, const std::optional<CheckpointRef>& checkpoint) {
  const auto replace = [&](std::optional<CheckpointRef>& held) {
    if (is_promise(held) && held->key == promise) {
      const std::int64_t position = held->position;
      held = checkpoint;
      if (held) {
        held->position = position;
      }
    }
  };
  for (const TrialId trial : state_.ledger().users_of(promise)) {
    state_.move(trial, [&](TrialState& state) {
      replace(state.resume);
      replace(state.offer);
    });
    if (state_.state(trial).phase == Phase::kBlocked) {
      settle(trial);
    }
  }
}

bool TrialLifecycle::is_saved(TrialId trial) const {
  const TrialState& state = state_.state(trial);
  return state.resume && state.resume->position == state.position;
}

bool TrialLifecycle::must_catch_up(TrialId trial) const {
  const TrialState& state = state_.state(trial);
  return settings_.saving == Saving::kOnRequest && state.phase == Phase::kIdle &&
         is_waiting(state.status) && saved_position(state) < state.judged;
}

bool TrialLifecycle::can_save_now(TrialId trial) const {
  return settings_.saving == Saving::kOnRequest &&
         (trial == reporter_ || state_.state(trial).phase == Phase::kSaving);
}

void TrialLifecycle::offer(TrialId trial) {
  const Trial& record = state_.trials().at(trial);
  CheckpointRef promise{.key = next_checkpoint(trial),
                        .counters = counters_of(*record.last_result),
                        .position = record.state.position};
  if (must_catch_up(trial)) {
    promise.counters.iteration = record.state.judged_iteration;
    promise.position = record.state.judged;
  }
  const bool promises = must_catch_up(trial) || (can_save_now(trial) && !is_saved(trial));
  state_.move(trial, [&](TrialState& state) { state.offer = promises ? promise : state.resume; });
}

void TrialLifecycle::reconfigure(TrialId trial, Map config, std::string tag,
                                 std::optional<TrialId> donor) {
  std::optional<CheckpointRef> donated;
  if (donor) {
    if (!can_save_now(trial)) {
      break_promise(trial);  // with the donor's state it will never reach the promised one
    }
    const Trial* donor_record = state_.trials().find(*donor);
    if (donor_record == nullptr || !donor_record->state.offer) {
      return;  // the donor's save failed
    }
    donated = donor_record->state.offer;
  }
  TrialPlan plan = state_.trials().at(trial).plan;
  plan.varied = varied_after(plan, config);
  plan.config = std::move(config);
  plan.tag = std::move(tag);
  state_.record(trial, fact::Reconfigured{std::move(plan), donor});
  state_.announce(TrialEvent::Kind::kReconfigured, trial);
  state_.move(trial, [&](TrialState& state) {
    if (donated) {
      // The trial's history continues from its own position, with the donor's counters.
      state.resume = donated;
      state.resume->position = state.judged = state.position;
      state.judged_iteration = donated->counters.iteration;
    }
    if (state.status == Status::kRunning && state.intent == Intent::kContinue) {
      state.intent = Intent::kSwitch;
    }
  });
  if (donated) {
    stop_now(trial);  // the step in progress would be discarded anyway
  }
}

}  // namespace tunewright
