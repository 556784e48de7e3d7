#include "driver/what_if.h"

#include <algorithm>

#include "analysis/experiment.h"
#include "analysis/outcome.h"
#include "engine/simulation.h"
#include "model/keys.h"

namespace tunewright {
namespace {

class FinishObserver final : public Observer {
 public:
  using OnFinished = std::function<void(const Trial&)>;
  explicit FinishObserver(OnFinished on_finished) : on_finished_(std::move(on_finished)) {}

  void on_trial_event(TrialEvent::Kind kind, const Trial& trial) override {
    if (kind == TrialEvent::Kind::kFinished) {
      on_finished_(trial);
    }
  }
  [[nodiscard]] std::string_view name() const override { return "what_if"; }

 private:
  OnFinished on_finished_;
};

SimulatedStep step_of(const Map& result) {
  SimulatedStep step{.seconds = result.number(keys::kTimeThisIter).value_or(0),
                     .with_checkpoint = true};
  for (const Entry& entry : result) {
    if (!keys::is_automatic(entry.key) || entry.key == keys::kTimestepsTotal) {
      step.metrics.append(entry);
    }
  }
  return step;
}

}  // namespace

Recording::Recording(const Experiment& experiment) {
  if (experiment.objectives().empty()) {
    throw InvalidArgument("the experiment has no objective, by which trials could be judged");
  }
  rules_ = RankingRules::of(experiment.definition(), {experiment.objectives().front()});
  const std::vector<TrialOutcome> outcomes = outcomes_of(experiment);
  for (TrialId number = 0; number < experiment.size(); ++number) {
    const Trial trial = experiment.trial(number);
    RecordedTrial& recorded = trials_.emplace_back();
    recorded.has_failed = outcomes[number] == TrialOutcome::kFailed;
    recorded.was_cut = !recorded.has_failed && outcomes[number] != TrialOutcome::kCompleted;
    experiment.visit_history(number, [&](const Step& step) {
      if (step.plan->tag != trial.plan.tag) {
        throw InvalidArgument("its scheduler changed configs, so no curve belongs to one config");
      }
      recorded.results.push_back(step.result);
    });
    workers_ = std::max(workers_, trial.state.placement.slot + 1);
  }
  if (std::ranges::all_of(trials_,
                          [](const RecordedTrial& recorded) { return recorded.results.empty(); })) {
    throw InvalidArgument("the experiment has no results to replay");
  }
}

Recording::Summary Recording::replay(std::shared_ptr<Scheduler> scheduler,
                                     std::int64_t workers) const {
  if (scheduler && scheduler->traits().changes_configs) {
    throw InvalidArgument("a scheduler that changes configs needs curves that were never recorded");
  }
  Summary summary;
  Leaders leaders(rules_);
  const auto curve = [&](TrialId trial, const Map& /*config*/, std::int64_t iteration) {
    const RecordedTrial& recorded = trials_.at(trial);
    if (iteration <= std::ssize(recorded.results)) {
      return step_of(*recorded.results[iteration - 1]);
    }
    summary.out_of_results += recorded.was_cut && scheduler ? 1 : 0;
    using Kind = SimulatedStep::Kind;
    return SimulatedStep{.kind = recorded.has_failed ? Kind::kRaise : Kind::kReturn, .seconds = 0};
  };
  RunOptions options =
      simulation({.objectives = rules_.objectives, .num_samples = std::ssize(trials_)},
                 {.scheduler = scheduler ? scheduler : std::make_shared<Scheduler>()},
                 {.workers = workers, .curve = curve});
  options.observers.push_back(std::make_shared<FinishObserver>([&](const Trial& trial) {
    const RecordedTrial& recorded = trials_.at(trial.number);
    summary.seconds = std::max(summary.seconds, trial.changed_at);
    summary.worker_seconds += trial.state.run_time_s;
    summary.results += trial.state.position;
    summary.stopped_early +=
        recorded.was_cut || trial.state.position < std::ssize(recorded.results) ? 1 : 0;
    leaders.add(candidate_of(rules_, trial));
  }));
  Run(std::move(options)).finish();
  summary.best = leaders.best();
  return summary;
}

}  // namespace tunewright
