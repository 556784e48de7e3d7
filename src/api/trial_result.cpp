#include "api/trial_result.h"

#include <algorithm>
#include <filesystem>

namespace tunewright {
namespace {

bool is_uri(const std::string& root) { return root.find("://") != std::string::npos; }

// A URI's query stays at its end.
std::string place_in(const std::string& root, const std::filesystem::path& inner) {
  const std::size_t query = is_uri(root) ? root.find('?') : root.size();
  return (root.substr(0, query) / inner).native() + root.substr(std::min(query, root.size()));
}

std::string checkpoint_in(const std::string& root, const CheckpointRef& checkpoint) {
  std::filesystem::path inner = checkpoint.path;
  if (const Value* entry =
          checkpoint.note.is_map() ? checkpoint.note.as_map().find("entry") : nullptr) {
    inner /= entry->as_string();
  }
  const std::string path = place_in(root, inner);
  // Retention may have removed the checkpoint since the trial ended.
  std::error_code ignored;
  return !inner.empty() && (is_uri(root) || std::filesystem::exists(path, ignored)) ? path : "";
}

}  // namespace

TrialResult to_trial_result(const Trial& trial, TrialOutcome outcome, const std::string& root) {
  const TrialPlan& plan = trial.plan;
  const Status status = trial.state.status;
  return {.number = trial.number,
          .id = plan.id,
          .name = plan.name,
          .status = status,
          .config = plan.config,
          .metrics = trial.latest_metrics(),
          .directory = plan.directory.empty() ? "" : place_in(root, plan.directory),
          .checkpoint = trial.state.resume ? checkpoint_in(root, *trial.state.resume) : "",
          .error = status == Status::kError && trial.failure ? trial.failure->message : "",
          .outcome = std::string(to_string(outcome))};
}

}  // namespace tunewright
