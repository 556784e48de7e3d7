#include "tunewright/results.h"

#include <fmt/core.h>

#include "analysis/experiment.h"
#include "analysis/place.h"
#include "analysis/ranking.h"
#include "api/trial_result.h"
#include "model/result_constraints.h"

namespace tunewright {

Results::Results(const std::string& directory) {
  OpenedPlace opened = open_place(directory);
  experiment_ = std::move(opened.experiment);
  uri_ = opened.remote ? opened.remote->name() : "";
}

Results::Results(std::shared_ptr<const Experiment> experiment, std::string uri)
    : experiment_(std::move(experiment)), uri_(std::move(uri)) {}

std::string Results::directory() const {
  return uri_.empty() ? experiment_->directory().native() : uri_;
}

std::vector<Objective> Results::objectives() const { return experiment_->objectives(); }

bool Results::is_finished() const {
  const std::optional<fact::Stage> stage = experiment_->stage();
  return stage && stage->kind == fact::Stage::Kind::kFinished;
}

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
  return to_trial_result(experiment_->trial(number), experiment_->status(number), directory());
}

std::vector<Map> Results::history(TrialId number) const {
  std::vector<Map> results;
  for (const Step& step : experiment_->history(number).steps) {
    results.push_back(*step.result);
  }
  return results;
}

TrialResult Results::best(const std::optional<Objective>& objective) const {
  const std::vector<Objective> own = objectives();
  if (!objective && own.empty()) {
    throw InvalidArgument("the experiment has no objective: name a metric and a mode");
  }
  const Ranking ranking{objective ? *objective : own.front()};
  if (const std::optional<TrialId> best =
          best_trial(*experiment_, all_trials(*experiment_), ranking)) {
    return trial(*best);
  }
  const bool is_free = ResultConstraints(experiment_->definition()).empty();
  throw Error(fmt::format("no trial{} has reported a finite value of '{}'",
                          is_free ? "" : " that meets the constraints", ranking.objective.metric));
}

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
