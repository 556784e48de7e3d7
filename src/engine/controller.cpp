#include "engine/controller.h"

#include <fmt/format.h>

#include <cmath>

#include "base/overloaded.h"
#include "model/keys.h"
#include "model/record_codec.h"
#include "schedule/messages.h"

namespace tunewright {
namespace {

using StageKind = fact::Stage::Kind;

constexpr double kTimeLimitSlackS = 1e-3;  // for rounding

// The result's position in the trial's history. A restarted trainable may restore its own state
// without a checkpoint; its iteration is then past the last judged one, and its results are new.
std::int64_t position_of(const Map& result, const TrialState& state) {
  const bool is_ahead =
      state.position < state.judged && counters_of(result).iteration > state.judged_iteration;
  return (is_ahead ? state.judged : state.position) + 1;
}

bool is_set(const Map& result, std::string_view key) { return result.number(key).value_or(0) != 0; }

}  // namespace

Controller::Controller(Settings settings, std::vector<Node> nodes, PolicySet policies, Hooks hooks)
    : settings_(std::move(settings)),
      hooks_(std::move(hooks)),
      state_(std::move(nodes), settings_.retention),
      lifecycle_(state_, settings_),
      policies_(std::move(policies), settings_, state_, lifecycle_),
      required_metrics_(settings_.required_metrics),
      requests_differ_(!settings_.resources),
      repeat_(static_cast<std::int64_t>(source().describe().number("repeat").value_or(1))) {
  if (settings_.resources) {
    require_possible(*settings_.resources);
  }
}

void Controller::begin() {
  open(0);
  settle();
}

void Controller::open(double now) {
  state_.advance_to(now);
  enter(StageKind::kRunning, EndReason::kNone, "", "");
  for (const TrialId trial : trials().unfinished()) {
    if (state_.state(trial).phase != Phase::kIdle) {
      on_ended(trial, Failure{.kind = Failure::Kind::kLost});
    }
    if (!trials().at(trial).is_finished()) {
      require_possible(trials().at(trial).plan.resources);
    }
  }
}

void Controller::handle(double now, Event event) {
  state_.advance_to(now);
  const Trial* trial = trials().find(event.trial);
  const bool is_current = trial != nullptr && trial->state.attempt == event.attempt &&
                          trial->state.phase != Phase::kIdle;
  const auto is_in = [&](Phase phase) { return is_current && trial->state.phase == phase; };
  // A report that arrives after the Stop command was never acknowledged, so it may be dropped.
  std::visit(Overloaded{
                 [&](event::Reported& report) {
                   is_in(Phase::kTraining) ? on_report(event.trial, std::move(report))
                                           : lifecycle_.refuse(report.checkpoint);
                 },
                 [&](const event::Saved& saved) {
                   // Function trainables get no save request; their last checkpoint arrives when
                   // they return.
                   const bool is_function = settings_.saving == Saving::kWithReports;
                   is_in(is_function ? Phase::kTraining : Phase::kSaving)
                       ? lifecycle_.on_saved(event.trial, saved.checkpoint)
                       : lifecycle_.refuse(saved.checkpoint);
                 },
                 [&](const event::Ended& ended) {
                   if (is_current) {
                     check_limits();  // so that a worker cut off by the time budget does not count
                                      // as failed
                     on_ended(event.trial, failure_of(event.trial, ended), ended.was_given_up);
                   }
                 },
                 [&](event::NodeChanged& change) {
                   state_.set_node(static_cast<std::size_t>(change.index), std::move(change.node));
                 },
                 [](const auto& /*for_the_console*/) {},
             },
             event.what);
  settle();
}

void Controller::tick(double now) {
  state_.advance_to(now);
  settle();
}

void Controller::on_report(TrialId trial, event::Reported report) {
  const Trial& record = trials().at(trial);
  Map& result = report.result;
  lifecycle_.begin_report(trial);
  if (settings_.saving == Saving::kWithReports && report.checkpoint) {
    result.set(keys::kCheckpointName, lifecycle_.name_for(trial, *report.checkpoint));
    result.set(keys::kShouldCheckpoint, true);
  } else if (settings_.saving == Saving::kWithReports) {
    result.set(keys::kCheckpointName, nullptr);
  }
  required_metrics_.see(result);
  warn_of_absent_stop_keys(result);

  const std::int64_t position = position_of(result, record.state);
  const bool is_closed = record.state.reason != EndReason::kNone;
  Policies::Judgement judgement;
  if (position > record.state.judged && !is_closed) {
    judgement = policies_.judge(record, result);
    lifecycle_.losses().clear(trial);
  } else if ((is_closed && position >= record.state.judged) ||
             meets_stop_condition(settings_, record.plan.config, result)) {
    judgement = {{Decision::kStop, {}}, EndReason::kCondition};
  }
  if (judgement.verdict.decision == Decision::kStop) {
    result.set(keys::kDone, true);
  }
  if (hooks_.amend) {
    hooks_.amend(record, result);
  }
  policies_.charge(record, result);
  const bool must_save = is_set(result, keys::kShouldCheckpoint);
  state_.record(trial, fact::Reported{std::make_shared<const Map>(std::move(result)),
                                      record.state.attempt, position, judgement.audience});
  state_.announce(TrialEvent::Kind::kReported, trial);
  if (report.checkpoint) {
    lifecycle_.accept(trial, *report.checkpoint);
  }
  decide(trial, std::move(judgement));
  check_limits();
  lifecycle_.answer_report(must_save);
}

void Controller::warn_of_absent_stop_keys(const Map& result) {
  if (std::exchange(has_any_report_, true)) {
    return;
  }
  for (const StopCondition& condition : settings_.stop) {
    if (result.find_flat(condition.key) == nullptr && !condition.key.starts_with("config/")) {
      state_.warn(
          fmt::format("the first result has no '{}': that stop condition is ignored for "
                      "results that lack it",
                      condition.key));
    }
  }
}

void Controller::decide(TrialId trial, Policies::Judgement judgement) {
  queue(std::move(judgement.verdict.effects));
  if (judgement.verdict.decision == Decision::kStop) {
    terminate(trial, judgement.reason);
  } else if (judgement.verdict.decision == Decision::kPause ||
             state_.state(trial).intent == Intent::kPause) {
    pause(trial);
  }
  carry_out_effects();
}

// A lost node is no failure of the trial, unless that keeps happening.
std::optional<Failure> Controller::failure_of(TrialId trial, const event::Ended& ended) {
  const TrialState& state = state_.state(trial);
  // An attempt that was still being started may have missed the extension of its time limit.
  if (has_moved_time_budget_ && stage_.kind == StageKind::kRunning && ended.failure &&
      ended.failure->kind == Failure::Kind::kTimedOut &&
      state.run_time_s + state_.now() - state.started_at <
          settings_.trial_timeout_s.value_or(HUGE_VAL) - kTimeLimitSlackS) {
    return Failure{.kind = Failure::Kind::kLost};
  }
  const bool is_lost = ended.failure && ended.failure->kind == Failure::Kind::kLost;
  if (!is_lost || !ended.is_with_node || state.phase == Phase::kStopping) {
    return ended.failure;
  }
  const std::int64_t losses = lifecycle_.losses().add(trial);
  if (losses < NodeLosses::kLimit) {
    return ended.failure;
  }
  return Failure{.kind = Failure::Kind::kCrashed,
                 .message = fmt::format("lost its node {} times without getting further. {}",
                                        losses, ended.failure->message),
                 .details = ended.failure->details};
}

void Controller::on_ended(TrialId trial, const std::optional<Failure>& failure, bool was_given_up) {
  using Kind = Failure::Kind;
  const Trial& record = trials().at(trial);
  const TrialState before = record.state;
  const auto is = [&](Kind kind) { return failure && failure->kind == kind; };
  if (is(Kind::kStorage) || is(Kind::kSetup)) {
    const std::string message = is(Kind::kStorage)
                                    ? failure->message
                                    : fmt::format("{} cannot start: {}\n{}", record.plan.name,
                                                  failure->message, failure->details);
    abort(is(Kind::kStorage) ? std::make_exception_ptr(StorageError(message))
                             : std::make_exception_ptr(RunError(message)),
          message);
  }
  const bool is_lost = is(Kind::kLost) || stage_.kind == StageKind::kInterrupting;
  is_lost ? lifecycle_.postpone_promise(trial) : lifecycle_.break_promise(trial);
  const bool was_asked = before.phase == Phase::kStopping;
  if (was_asked && is(Kind::kRaised)) {
    state_.warn(
        fmt::format("{} raised while it was stopping: {}", record.plan.name, failure->message));
  }

  Status status = before.status == Status::kRunning ? Status::kPending : before.status;
  EndReason reason = before.reason;
  if (reason != EndReason::kNone) {
    status = status_once_closed(trial, was_asked ? std::nullopt : failure, is_lost);
    reason = status == Status::kError ? EndReason::kFailed : reason;
  } else if (!is_lost && !was_asked && !failure) {
    status = Status::kTerminated;
    notify_closed(trial, reason = EndReason::kReturned);
  } else if (!is_lost && !was_asked && !record_failure(trial, *failure)) {
    status = Status::kError;
    notify_closed(trial, reason = is(Kind::kTimedOut) ? EndReason::kTimedOut : EndReason::kFailed);
  } else if (!is_lost && was_asked && !record.state.resume) {
    state_.warn(std::string(kCheckpointsRequired));
  }
  state_.move(trial, [&](TrialState& state) {
    state.status = status;
    state.reason = reason;
    state.phase = Phase::kIdle;
    state.run_time_s += was_given_up ? 0 : state_.now() - state.started_at;
  });
  if (!is_live(status)) {
    lifecycle_.losses().clear(trial);
  }
  if (before.is_held && reason == EndReason::kReturned) {
    state_.warn(
        fmt::format("{} has ended before it could be paused at a checkpoint", record.plan.name));
  }

  if (status == Status::kError && settings_.fail_fast) {
    end_experiment(EndReason::kFailFast,
                   fmt::format("{} failed, and fail_fast is set", record.plan.name));
  } else if (status == Status::kError) {
    check_silence(record);
  } else if (reason == EndReason::kReturned || reason == EndReason::kCondition) {
    check_metrics(record);
  } else if (before.intent == Intent::kSwitch && was_asked && !is_lost &&
             stage_.kind == StageKind::kRunning && lifecycle_.can_start(trial)) {
    lifecycle_.start(trial);
  }
  carry_out_effects();
}

bool Controller::record_failure(TrialId trial, const Failure& failure) {
  state_.record(trial, fact::Failed{failure});
  state_.move(trial, [](TrialState& state) { ++state.failures; });
  const bool retries =
      failure.kind != Failure::Kind::kTimedOut &&
      (!settings_.max_failures || state_.state(trial).failures <= *settings_.max_failures);
  if (retries) {
    state_.announce(TrialEvent::Kind::kRetrying, trial);
  }
  return retries;
}

// The status of a trial whose worker ends after the closing calls. The trial runs again if its
// checkpoint_at_end is still missing.
Status Controller::status_once_closed(TrialId trial, const std::optional<Failure>& failure,
                                      bool is_lost) {
  const TrialState& state = state_.state(trial);
  const bool needs_final_checkpoint =
      settings_.checkpoint_at_end && settings_.saving == Saving::kOnRequest &&
      (state.reason == EndReason::kCondition || state.reason == EndReason::kScheduler) &&
      !(state.resume && state.resume->position >= state.judged) && state.judged > 0;
  if (is_lost) {
    const bool can_run_again = stage_.kind != StageKind::kEnding;
    return needs_final_checkpoint && can_run_again ? Status::kPending : Status::kTerminated;
  }
  const bool is_out_of_time = failure && failure->kind == Failure::Kind::kTimedOut &&
                              stage_.reason == EndReason::kTimeBudget;
  if (failure && needs_final_checkpoint && !is_out_of_time) {
    state_.record(trial, fact::Failed{*failure});
    state_.move(trial, [](TrialState& next) { ++next.failures; });
    return Status::kError;
  }
  return Status::kTerminated;
}

void Controller::notify_closed(TrialId trial, EndReason reason) {
  const Trial& record = trials().at(trial);
  const fact::PolicyCall policy_call{is_waiting(record.state.status)
                                         ? fact::PolicyCall::Call::kRemove
                                         : fact::PolicyCall::Call::kClose,
                                     reason};
  state_.record(trial, policy_call);
  queue(policies_.close(record, policy_call));
}

void Controller::check_metrics(const Trial& trial) {
  if (const std::optional<std::string> complaint = required_metrics_.complaint(trial)) {
    abort(std::make_exception_ptr(MissingMetric(*complaint)), *complaint);
  }
}

void Controller::check_silence(const Trial& failed) {
  const bool is_silent = !has_any_report_ && trials().count(Status::kTerminated) == 0;
  if (is_silent && ++silent_failures_ == settings_.most_silent_failures) {
    const std::string message = fmt::format(
        "{} trials have failed and none has reported. The last, {}: {}\n{}", silent_failures_,
        failed.plan.name, failed.failure->message, failed.failure->details);
    abort(std::make_exception_ptr(RunError(message)), message);
  }
}

Map Controller::save() const {
  Map state = policies_.save();
  state.set("unseen_metrics", required_metrics_.save());
  state.set("stage", body_of({.what = stage_}));
  return state;
}

}  // namespace tunewright
