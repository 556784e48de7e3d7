#include "tunewright/results.h"

#include "analysis/experiment.h"
#include "analysis/outcome.h"
#include "analysis/place.h"
#include "analysis/ranking.h"
#include "analysis/winner.h"
#include "api/trial_result.h"

namespace tunewright {

Results::Results(const std::string& directory) { open(directory, std::nullopt); }

Results::Results(const std::string& directory, std::int64_t run) { open(directory, run); }

void Results::open(const std::string& directory, std::optional<std::int64_t> run) {
  OpenedPlace opened = open_place(directory, run);
  experiment_ = std::move(opened.experiment);
  uri_ = opened.remote ? opened.remote->name() : "";
  outcomes_ = std::make_shared<std::vector<TrialOutcome>>(outcomes_of(*experiment_));
}

Results::Results(std::shared_ptr<const Experiment> experiment, std::string uri)
    : experiment_(std::move(experiment)),
      uri_(std::move(uri)),
      outcomes_(std::make_shared<std::vector<TrialOutcome>>(outcomes_of(*experiment_))) {}

std::string Results::directory() const {
  return uri_.empty() ? experiment_->directory().native() : uri_;
}

std::vector<Objective> Results::objectives() const { return experiment_->objectives(); }

bool Results::is_finished() const {
  const std::optional<fact::Stage> stage = experiment_->stage();
  return stage && stage->kind == fact::Stage::Kind::kFinished;
}

std::string Results::end_cause() const { return experiment_->end_cause(); }

TrialId Results::size() const { return experiment_->size(); }

TrialId Results::count(Status status) const {
  TrialId count = 0;
  for (TrialId number = 0; number < size(); ++number) {
    count += experiment_->status(number) == status ? 1 : 0;
  }
  return count;
}

std::vector<TrialResult> Results::trials() const {
  std::vector<TrialResult> all;
  all.reserve(static_cast<std::size_t>(size()));
  for (TrialId number = 0; number < size(); ++number) {
    all.push_back(trial(number));
  }
  return all;
}

TrialResult Results::trial(TrialId number) const {
  const Trial trial = experiment_->trial(number);
  return to_trial_result(trial, outcomes_->at(number), directory());
}

std::vector<Map> Results::history(TrialId number) const {
  std::vector<Map> results;
  experiment_->visit_history(number, [&](const Step& step) { results.push_back(*step.result); });
  return results;
}

TrialResult Results::best(const std::optional<Objective>& objective) const {
  const std::vector<Objective> own = objectives();
  if (!objective && own.empty()) {
    throw InvalidArgument("the experiment has no objective: name a metric and a mode");
  }
  return trial(require_best(*experiment_, objective ? *objective : own.front()).trial);
}

Recommendation Results::recommendation() const { return require_recommendation(*experiment_); }

std::vector<TrialResult> Results::pareto_front() const {
  const std::vector<Objective> own = objectives();
  if (own.empty()) {
    throw InvalidArgument("the experiment has no objective, and so no Pareto front");
  }
  std::vector<TrialResult> front;
  for (const TrialId number :
       tunewright::pareto_front(*experiment_, all_trials(*experiment_), own)) {
    front.push_back(trial(number));
  }
  return front;
}

}  // namespace tunewright
