#include "engine/policies.h"

#include <algorithm>
#include <cmath>

#include "base/overloaded.h"
#include "model/keys.h"
#include "model/rerun.h"
#include "model/result_constraints.h"
#include "search/fidelity.h"
#include "search/outcome.h"

namespace tunewright {
namespace {

using Call = fact::PolicyCall::Call;
constexpr Policies::Audience kStopper = fact::Reported::kStopper;
constexpr Policies::Audience kScheduler = fact::Reported::kScheduler;
constexpr Policies::Audience kSource = fact::Reported::kSource;

bool includes(Policies::Audience audience, Policies::Audience member) {
  return (audience & member) != 0;
}

struct Annotations {
  bool has_any = false;
  std::optional<Fidelity> fidelity;
};

// Moves the annotations out of the effects and into the result.
Annotations annotate(Map& result, Effects& effects) {
  Annotations found;
  const auto add = [&](const effect::Annotate& annotation) {
    result.set(annotation.key, annotation.value);
    return found.has_any = true;
  };
  const Overloaded take{add,
                        [&](const effect::SetFidelity& set) {
                          found.fidelity = set.fidelity;
                          return add(to_annotation(set.fidelity));
                        },
                        [](const auto& /*other*/) { return false; }};
  std::erase_if(effects, [&](const Effect& effect) { return std::visit(take, effect); });
  // A Python scheduler sets a fidelity by writing it into the result.
  if (!found.fidelity) {
    found.fidelity = annotated_fidelity(result);
  }
  return found;
}

// With several objectives, a scheduler follows the one that it names, or else the first.
std::optional<Objective> objective_for(const Scheduler& scheduler,
                                       const std::vector<Objective>& objectives) {
  const Map description = scheduler.describe();
  const Value* metric = description.find("metric");
  for (const Objective& objective : objectives) {
    if (metric != nullptr && *metric == Value(objective.metric)) {
      return objective;
    }
  }
  return objectives.empty() ? std::nullopt : std::optional(objectives.front());
}

}  // namespace

std::vector<std::string> prepare_scheduler(Scheduler& scheduler, const Settings& settings,
                                           const Source& source) {
  scheduler.prepare(objective_for(scheduler, settings.objectives), settings.seed);
  std::vector constraints = ResultConstraints(Map{{"source", source.describe()}}).texts();
  scheduler.serve(settings.objectives, constraints);
  return constraints;
}

std::shared_ptr<Budget> make_budget(const Settings& settings) {
  return std::make_shared<Budget>(
      Budget{settings.time_budget_s, settings.cost_budget, settings.cost_key});
}

bool meets_stop_condition(const Settings& settings, const Map& config, const Map& result) {
  constexpr std::string_view kConfigPrefix = "config/";
  const auto is_met = [&](const StopCondition& condition) {
    const std::string_view key = condition.key;
    const std::optional<double> value = key.starts_with(kConfigPrefix)
                                            ? config.number(key.substr(kConfigPrefix.size()))
                                            : result.number(key);
    return value && *value >= condition.threshold;
  };
  return result.number(keys::kDone).value_or(0) != 0 || std::ranges::any_of(settings.stop, is_met);
}

Policies::Policies(PolicySet set, const Settings& settings, const ExperimentState& experiment_state,
                   const TrialLifecycle& lifecycle)
    : set_(std::move(set)),
      traits_(set_.scheduler->traits()),
      settings_(settings),
      table_(experiment_state.trials()),
      lifecycle_(lifecycle) {
  if (!set_.slots) {
    set_.slots = std::make_shared<SchedulerSlotPolicy>(set_.scheduler);
  }
}

Effects Policies::add(const Trial& trial, Audience audience) {
  if (includes(audience, kSource)) {
    const TrialPlan& plan = trial.plan;
    set_.source->adopt(trial.number, plan.id, {plan.config, plan.varied, plan.memo});
  }
  return includes(audience, kScheduler) && is_scheduled(trial)
             ? set_.scheduler->on_add(*this, trial.number)
             : Effects();
}

// A rerun would mislead the scheduler's comparisons, and must not be cut short by them.
bool Policies::is_scheduled(const Trial& trial) const {
  return traits_.amends_results || !is_rerun(trial.plan.memo);
}

Verdict Policies::ask_scheduler(TrialId trial, const Map& result) {
  judged_trial_ = trial;
  judged_result_ = &result;
  Verdict verdict = set_.scheduler->on_result(*this, trial, result);
  judged_trial_ = kNoTrial;
  return verdict;
}

Policies::Judgement Policies::judge(const Trial& trial, Map& result) {
  const std::optional<Rerun> rerun = Rerun::in(trial.plan.memo);
  const bool has_ended = (set_.stopper && set_.stopper->should_stop(trial.number, result)) ||
                         meets_stop_condition(settings_, trial.plan.config, result) ||
                         (rerun && rerun->until && rerun->until->is_reached_by(result));
  Judgement judgement{{}, has_ended ? EndReason::kCondition : EndReason::kScheduler, kStopper};
  if (traits_.amends_results || !(has_ended || rerun)) {
    judgement.verdict = ask_scheduler(trial.number, result);
    judgement.audience |= kScheduler;
  }
  if (has_ended || rerun) {
    judgement.verdict.decision = has_ended ? Decision::kStop : Decision::kContinue;
  }
  // The source gets a trial's final result in the closing call. An annotated one, such as a result
  // at a BOHB budget, is also an observation, so the source gets it here too.
  const Annotations annotations = annotate(result, judgement.verdict.effects);
  if (judgement.verdict.decision != Decision::kStop || annotations.has_any) {
    set_.source->on_result(trial.number, result, annotations.fidelity);
    judgement.audience |= kSource;
  }
  return judgement;
}

Effects Policies::close(const Trial& trial, const fact::PolicyCall& policy_call,
                        Audience audience) {
  const Observation::State outcome = observed_as(policy_call.reason);
  Map result = *trial.last_result;
  if (!result.empty() && outcome != Observation::State::kFailed) {
    result.set(keys::kDone, true);
  }
  if (set_.stopper && includes(audience, kStopper)) {
    if (policy_call.reason == EndReason::kReturned && !result.empty()) {
      set_.stopper->should_stop(trial.number, result);
    }
    set_.stopper->forget(trial.number);
  }
  Effects effects;
  if (includes(audience, kScheduler) && is_scheduled(trial)) {
    Scheduler& scheduler = *set_.scheduler;
    effects = outcome == Observation::State::kFailed ? scheduler.on_error(*this, trial.number)
              : policy_call.call == Call::kRemove
                  ? scheduler.on_remove(*this, trial.number)
                  : scheduler.on_complete(*this, trial.number, result);
  }
  if (includes(audience, kSource)) {
    set_.source->on_end(trial.number, outcome, result);
  }
  return effects;
}

// After a restart the trial's cost falls back, and the steps that it repeats count again.
void Policies::charge(const Trial& trial, const Map& result) const {
  if (const std::optional<double> cost = result.number(settings_.cost_key)) {
    const double added = *cost - trial.latest(settings_.cost_key).value_or(0);
    budget().spent_cost += std::isfinite(added) ? std::max(added, 0.0) : 0;
  }
}

bool Policies::should_stop_all(double now) const {
  return set_.stopper && set_.stopper->should_stop_all(now);
}

Map Policies::save() const {
  return {{"scheduler", set_.scheduler->save()},
          {"source", set_.source->save()},
          {"spent_cost", budget().spent_cost},
          {"stopper", set_.stopper ? set_.stopper->save() : Value()}};
}

Policies::Audience Policies::load(const Map& state) {
  budget().spent_cost = state.number("spent_cost").value_or(0);
  Audience refused = 0;
  const auto load_into = [&](auto& policy, std::string_view key, Audience member) {
    const Value* saved = state.find(key);
    if (policy && (saved == nullptr || !policy->load(*saved))) {
      refused |= member;
    }
  };
  load_into(set_.scheduler, "scheduler", kScheduler);
  load_into(set_.source, "source", kSource);
  load_into(set_.stopper, "stopper", kStopper);
  return refused;
}

void Policies::replay(const Fact& fact, Audience audience) {
  const auto on_report = [&](const fact::Reported& report) {
    const Audience receivers = audience & report.audience;
    if (set_.stopper && includes(receivers, kStopper)) {
      set_.stopper->should_stop(fact.trial, *report.result);
    }
    if (includes(receivers, kScheduler)) {
      ask_scheduler(fact.trial, *report.result);
    }
    if (includes(receivers, kSource)) {
      set_.source->on_result(fact.trial, *report.result, annotated_fidelity(*report.result));
    }
  };
  const auto on_call = [&](const fact::PolicyCall& policy_call) {
    if (policy_call.call == Call::kClose || policy_call.call == Call::kRemove) {
      close(table_.at(fact.trial), policy_call, audience);
    } else if (policy_call.call == Call::kChoose && includes(audience, kScheduler)) {
      set_.slots->replay_resume(*this);
    } else if (policy_call.call != Call::kChoose && includes(audience, kSource)) {
      set_.source->on_pause(fact.trial, policy_call.call == Call::kPaused);
    }
  };
  std::visit(Overloaded{[&](const fact::Created& created) { add(created.trial, audience); },
                        on_report, on_call, [](const auto& /*implies_no_call*/) {}},
             fact.what);
}

// To a scheduler, a trial that the user has paused is one that runs slowly: it may be waited for,
// but it is not to be started, and it keeps no other trial from being added.
Status Policies::status(TrialId trial) const {
  const Status status = table_.status(trial);
  return status == Status::kPending && table_.at(trial).state.is_held ? Status::kRunning : status;
}

std::size_t Policies::count(Status status) const {
  return table_.count(status) + (status == Status::kRunning ? table_.held_pending() : 0) -
         (status == Status::kPending ? table_.held_pending() : 0);
}

bool Policies::can_start(TrialId trial) const { return lifecycle_.can_start(trial); }
const std::string& Policies::name(TrialId trial) const { return table_.at(trial).plan.id; }
const std::string& Policies::tag(TrialId trial) const { return table_.at(trial).plan.tag; }
const Map& Policies::config(TrialId trial) const { return table_.at(trial).plan.config; }

std::optional<TrialId> Policies::first_startable(Status status) const {
  for (const TrialId trial : table_.waiting(status)) {
    if (can_start(trial)) {
      return trial;
    }
  }
  return std::nullopt;
}

bool Policies::expects_trials() const {
  const std::optional<std::int64_t> total = set_.source->total();
  return (!total || table_.size() < *total) && !has_ended_search() &&
         !(traits_.resumes_first && is_source_idle_);
}

const Map& Policies::last_result(TrialId trial) const {
  return trial == judged_trial_ ? *judged_result_ : *table_.at(trial).last_result;
}

std::optional<std::int64_t> Policies::checkpoint_iteration(TrialId trial) const {
  if (lifecycle_.must_catch_up(trial)) {
    return table_.at(trial).state.judged_iteration;
  }
  bool holds_last_result = false;
  if (trial == judged_trial_) {
    const Value* attached = judged_result_->find(keys::kCheckpointName);
    holds_last_result =
        settings_.saving == Saving::kOnRequest || (attached != nullptr && attached->is_string());
  } else {
    holds_last_result = settings_.saving == Saving::kOnRequest &&
                        table_.at(trial).state.phase == Phase::kSaving &&
                        !lifecycle_.is_saved(trial);
  }
  if (holds_last_result) {
    return counters_of(last_result(trial)).iteration;
  }
  const std::optional<CheckpointRef>& latest = table_.at(trial).state.resume;
  return latest ? std::optional(latest->counters.iteration) : std::nullopt;
}

}  // namespace tunewright
