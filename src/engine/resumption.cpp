#include "engine/resumption.h"

#include <algorithm>

#include "model/record_codec.h"

namespace tunewright {
namespace {

using Action = Resumption::Action;

CheckpointKey key_of(const StoredCheckpoint& stored) { return stored.checkpoint.key; }

auto owned_by(const std::vector<StoredCheckpoint>& sorted, TrialId owner) {
  return std::ranges::equal_range(sorted, owner, {},
                                  [](const auto& stored) { return key_of(stored).owner; });
}

void start_over(TrialState& state, const std::optional<CheckpointRef>& from) {
  state.resume = from;
  state.position = state.judged = from ? from->position : 0;
  state.judged_iteration = from ? from->counters.iteration : 0;
}

}  // namespace

void Restorer::restore(Snapshot snapshot, const Recall& recall) {
  const Map state = snapshot.policies.is_map() ? std::move(snapshot.policies.as_map()) : Map();
  const Policies::Audience unloaded = controller_.policies_.load(state);
  if (const Value* unseen = state.find("unseen_metrics")) {
    controller_.required_metrics_.load(*unseen);
  }
  if (const Value* stage = state.find("stage")) {
    const std::size_t kind = Fact{.what = fact::Stage()}.what.index();
    controller_.stage_ = std::get<fact::Stage>(fact_from(kind, stage->as_map()).what);
  }
  if (unloaded == 0) {
    controller_.state_.table_for_resume() =
        TrialTable(snapshot.statuses, std::move(snapshot.unfinished));
  }
  replay(unloaded == 0 ? snapshot.sequence : 0, snapshot.sequence, unloaded, recall);
  restore_checkpoints();
  for (const TrialId trial : controller_.trials().unfinished()) {
    controller_.requests_differ_ |=
        controller_.trials().at(trial).plan.resources != controller_.settings_.resources;
  }
}

void Restorer::replay(Sequence after, Sequence snapshot, Policies::Audience unloaded,
                      const Recall& recall) {
  TrialTable& table = controller_.state_.table_for_resume();
  Sequence sequence = after;
  store_.replay(after, [&](const Fact& fact) {
    const bool is_new = ++sequence > snapshot;
    const bool is_created = std::holds_alternative<fact::Created>(fact.what);
    controller_.state_.advance_to(fact.time);
    if (is_created) {
      table.apply(fact);
    }
    const Policies::Audience audience = is_new ? Policies::kEveryone : unloaded;
    if (const std::optional<Fact> call = omitted_closing_call(fact)) {
      controller_.policies_.replay(*call, audience);
    }
    if (is_created && !replacements_.empty()) {
      Fact renewed = fact;
      replace_objects_in(std::get<fact::Created>(renewed.what).trial.plan);
      controller_.policies_.replay(renewed, audience);
    } else {
      controller_.policies_.replay(fact, audience);
    }
    const auto* report = std::get_if<fact::Reported>(&fact.what);
    if (const Trial* reporter = table.find(fact.trial); report && reporter && is_new) {
      controller_.policies_.charge(*reporter, *report->result);
    }
    if (!is_created) {
      table.apply(fact);
    }
    if (report != nullptr) {
      controller_.required_metrics_.see(*report->result);
    } else if (const auto* stage = std::get_if<fact::Stage>(&fact.what)) {
      controller_.stage_ = *stage;
    } else if (const Trial* trial = table.find(fact.trial); trial && trial->is_finished()) {
      if (is_new && recall) {
        recall(*trial);
      }
      table.forget_finished();
    }
  });
}

// A study's journal has no closing calls, since the end of a trial implies one.
std::optional<Fact> Restorer::omitted_closing_call(const Fact& fact) {
  using Call = fact::PolicyCall::Call;
  const auto* call = std::get_if<fact::PolicyCall>(&fact.what);
  if (call != nullptr && (call->call == Call::kClose || call->call == Call::kRemove)) {
    closed_.insert(fact.trial);
  }
  const auto* moved = std::get_if<fact::Moved>(&fact.what);
  const bool sets_reason = moved != nullptr && moved->state.reason != EndReason::kNone &&
                           controller_.state_.state(fact.trial).reason == EndReason::kNone;
  if (!sets_reason || closed_.erase(fact.trial) > 0) {
    return std::nullopt;
  }
  return Fact{fact.trial, fact.time, fact::PolicyCall{Call::kClose, moved->state.reason}};
}

// Returns whether the plan has changed.
bool Restorer::replace_objects_in(TrialPlan& plan) const {
  replacements_.apply(plan.varied);
  return replacements_.apply(plan.config);
}

void Restorer::restore_checkpoints() {
  checkpoints_ = store_.checkpoints();
  std::ranges::sort(checkpoints_, {}, key_of);
  CheckpointLedger& ledger = controller_.state_.ledger_for_resume();
  for (const auto& [checkpoint, score] : checkpoints_) {
    ledger.add(checkpoint, score);
  }
  controller_.state_.reacquire_all();
}

void Restorer::resume(const Resumption& resumption, double now,
                      const std::function<void()>& take_requests) {
  const Settings& settings = controller_.settings_;
  controller_.open(now);
  take_requests();
  std::vector<Trial> again;
  reopen(EndReason::kFailed, resumption.errored, again);
  reopen(EndReason::kTimedOut, resumption.errored, again);
  reopen(EndReason::kFailFast, resumption.unfinished, again);
  if (!settings.time_budget_s || now < *settings.time_budget_s) {
    reopen(EndReason::kTimeBudget, resumption.unfinished, again);
  }
  std::ranges::sort(again, {}, &Trial::number);

  for (const TrialId trial : controller_.trials().unfinished()) {
    const EndReason reason = controller_.state_.state(trial).reason;
    if (TrialPlan plan = controller_.trials().at(trial).plan;
        resumption.unfinished != Action::kSkip && replace_objects_in(plan)) {
      controller_.state_.record(trial, fact::Reconfigured{std::move(plan), std::nullopt});
    }
    if (resumption.unfinished == Action::kSkip) {
      controller_.terminate(trial, EndReason::kExperimentStopped);
    } else if (resumption.unfinished == Action::kRestart && reason == EndReason::kNone) {
      controller_.state_.move(
          trial, [&](TrialState& state) { state.resume = settings.initial_checkpoint; });
    }
  }
  for (Trial& trial : again) {
    controller_.admit(std::move(trial));
  }
  for (const StoredCheckpoint& stored : checkpoints_) {
    if (const TrialId owner = key_of(stored).owner; !is_live(controller_.trials().status(owner))) {
      controller_.state_.ledger_for_resume().retire(owner);
    }
  }
  controller_.settle();
}

void Restorer::reopen(EndReason reason, Action action, std::vector<Trial>& again) const {
  if (action == Action::kSkip) {
    return;
  }
  for (Trial& trial : store_.finished(reason)) {
    const auto own = owned_by(checkpoints_, trial.number);
    TrialState state{.attempt = trial.state.attempt, .checkpoints = trial.state.checkpoints};
    start_over(state, action == Action::kResume && !own.empty()
                          ? own.back().checkpoint
                          : controller_.settings_.initial_checkpoint);
    trial.state = std::move(state);
    replace_objects_in(trial.plan);
    again.push_back(std::move(trial));
  }
}

}  // namespace tunewright
