#include "driver/what_if.h"

#include <algorithm>

#include "analysis/experiment.h"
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
  [[nodiscard]] std::string_view name() const override { return "tally"; }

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
  objective_ = experiment.objectives().front();
  const Map definition = experiment.definition();
  const std::optional<double> full = definition.number("scheduler/max_t");
  const Value* clock = definition.find_flat("scheduler/time_attr");
  for (TrialId number = 0; number < experiment.size(); ++number) {
    const Trial trial = experiment.trial(number);
    const EndReason reason = trial.state.reason;
    const bool is_full = full && clock != nullptr && trial.latest(clock->as_string()) >= full;
    RecordedTrial& recorded = trials_.emplace_back();
    recorded.has_failed = trial.state.status == Status::kError;
    recorded.was_cut = !recorded.has_failed && !is_full && reason != EndReason::kReturned &&
                       reason != EndReason::kCondition;
    for (const Step& step : experiment.history(number).steps) {
      if (step.plan->tag != trial.plan.tag) {
        throw InvalidArgument("its scheduler changed configs, so no curve belongs to one config");
      }
      recorded.results.push_back(step.result);
    }
    workers_ = std::max(workers_, trial.state.placement.slot + 1);
  }
  if (std::ranges::all_of(trials_,
                          [](const RecordedTrial& recorded) { return recorded.results.empty(); })) {
    throw InvalidArgument("the experiment has no results to replay");
  }
}

Recording::Outcome Recording::replay(std::shared_ptr<Scheduler> scheduler,
                                     std::int64_t workers) const {
  if (scheduler && scheduler->traits().changes_configs) {
    throw InvalidArgument("a scheduler that changes configs needs curves that were never recorded");
  }
  Outcome outcome;
  const auto curve = [&](TrialId trial, const Map& /*config*/, std::int64_t iteration) {
    const RecordedTrial& recorded = trials_.at(trial);
    if (iteration <= std::ssize(recorded.results)) {
      return step_of(*recorded.results[iteration - 1]);
    }
    outcome.out_of_results += recorded.was_cut && scheduler ? 1 : 0;
    using Kind = SimulatedStep::Kind;
    return SimulatedStep{.kind = recorded.has_failed ? Kind::kRaise : Kind::kReturn, .seconds = 0};
  };
  RunOptions options =
      simulation({.objectives = {objective_}, .num_samples = std::ssize(trials_)},
                 {.scheduler = scheduler ? scheduler : std::make_shared<Scheduler>()},
                 {.workers = workers, .curve = curve});
  options.observers.push_back(std::make_shared<FinishObserver>([&](const Trial& trial) {
    const RecordedTrial& recorded = trials_.at(trial.number);
    outcome.seconds = std::max(outcome.seconds, trial.changed_at);
    outcome.worker_seconds += trial.state.run_time_s;
    outcome.results += trial.state.position;
    outcome.stopped_early +=
        recorded.was_cut || trial.state.position < std::ssize(recorded.results) ? 1 : 0;
    const double value = trial.latest(objective_.metric).value_or(NAN);
    if (std::isfinite(value) &&
        (!outcome.best ||
         score_of(value, objective_.mode) > score_of(outcome.best_value, objective_.mode))) {
      outcome.best = trial.number;
      outcome.best_value = value;
    }
  }));
  Run(std::move(options)).finish();
  return outcome;
}

}  // namespace tunewright
