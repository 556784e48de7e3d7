#include "tunewright/results.h"

#include <fmt/core.h>

#include "analysis/experiment.h"
#include "analysis/ranking.h"
#include "model/result_constraints.h"

namespace tunewright {
namespace {

// A URI's query stays at its end.
std::string place_in(const std::string& root, const std::filesystem::path& inner) {
  const std::size_t query = root.find("://") == std::string::npos ? root.size() : root.find('?');
  return (root.substr(0, query) / inner).native() + root.substr(std::min(query, root.size()));
}

std::string checkpoint_in(const std::string& root, const CheckpointRef& checkpoint,
                          bool is_remote) {
  std::filesystem::path inner = checkpoint.path;
  if (const Value* entry =
          checkpoint.note.is_map() ? checkpoint.note.as_map().find("entry") : nullptr) {
    inner /= entry->as_string();
  }
  const std::string path = place_in(root, inner);
  // Retention may have removed it since the trial ended.
  std::error_code ignored;
  return !inner.empty() && (is_remote || std::filesystem::exists(path, ignored)) ? path : "";
}

}  // namespace

Results::Results(const std::string& directory) : Results(std::make_shared<Experiment>(directory)) {}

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
  const Trial trial = experiment_->trial(number);
  const TrialPlan& plan = trial.plan;
  const Status status = experiment_->status(number);
  return {.number = number,
          .id = plan.id,
          .name = plan.name,
          .status = status,
          .config = plan.config,
          .metrics = trial.latest_metrics(),
          .directory = plan.directory.empty() ? "" : place_in(directory(), plan.directory),
          .checkpoint = trial.state.resume
                            ? checkpoint_in(directory(), *trial.state.resume, !uri_.empty())
                            : "",
          .error = status == Status::kError && trial.failure ? trial.failure->message : ""};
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
