#include "store/trial_log.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/overloaded.h"
#include "store/object_files.h"
#include "store/tensorboard.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::string_view kConfigKey = "config";
constexpr std::string_view kCsvName = "progress.csv";

}  // namespace

void TrialLog::add(const Fact& fact, double unix_time) {
  apply(fact, unix_time);
  if (const auto* failed = std::get_if<fact::Failed>(&fact.what)) {
    write_failure(failed->failure, unix_time);
  }
}

void TrialLog::add_past(const Fact& fact) {
  if (const auto* reported = std::get_if<fact::Reported>(&fact.what)) {
    latest_time_ = reported->result->number("timestamp").value_or(latest_time_);
  }
  apply(fact, latest_time_);
}

void TrialLog::apply(const Fact& fact, double unix_time) {
  std::visit(Overloaded{
                 [&](const fact::Created& created) {
                   apply_plan(created.trial.plan);
                   apply_state(created.trial.state, unix_time);
                 },
                 [&](const fact::Moved& moved) { apply_state(moved.state, unix_time); },
                 [&](const fact::Reconfigured& change) { apply_plan(change.plan); },
                 [&](const fact::Reported& reported) { apply_result(*reported.result, unix_time); },
                 [&](const fact::Failed&) { ++failures_; },
                 [](const auto&) {},
             },
             fact.what);
}

void TrialLog::apply_plan(const TrialPlan& plan) {
  if (plan.directory != directory_) {
    if (!plan.directory.empty() && !files::is_plain_name(plan.directory)) {
      throw StorageError(fmt::format("the trial directory '{}' is not a name within {}",
                                     plan.directory, settings_->experiment.path().native()));
    }
    *this = TrialLog(*settings_);
    directory_ = plan.directory;
  }
  if (directory_.empty()) {
    return;
  }
  if (settings_->files.json) {
    params_.clear();
    append_json(params_, plan.config, {.indent = 2, .sort_keys = true});
    line_end_ = "\"config\": ";
    append_json(line_end_, plan.config);
    line_end_ += "}\n";
  }
  if (settings_->files.tensorboard) {
    varied_ = plan.varied;
  }
}

void TrialLog::apply_state(const TrialState& state, double unix_time) {
  if (!has_worker_ && state.phase != Phase::kIdle) {
    forget_removed_files();
  }
  has_worker_ = state.phase != Phase::kIdle;
  is_stopping_ = state.phase == Phase::kStopping;
  was_started_ = was_started_ || has_worker_;
  const bool was_finished = std::exchange(is_finished_, !is_live(state.status) && !has_worker_);
  const bool has_results = events_.is_started || !events_.buffer.empty();
  if (is_finished_ && !was_finished && has_results && !varied_.empty()) {
    tensorboard::append_hparams(events(unix_time), varied_, state.status != Status::kError,
                                unix_time);
  }
}

void TrialLog::apply_result(const Map& result, double unix_time) {
  if (directory_.empty()) {
    return;
  }
  if (result.contains(kConfigKey)) {
    Map without_config = result;
    without_config.erase(kConfigKey);
    apply_result(without_config, unix_time);
    return;
  }
  was_started_ = true;
  if (settings_->files.json) {
    append_json(json_.buffer, result);
    json_.buffer.pop_back();
    json_.buffer += result.empty() ? "" : ", ";
    json_.buffer += line_end_;
  }
  if (settings_->files.csv) {
    csv_.add(result);
  }
  if (settings_->files.tensorboard) {
    tensorboard::append_result(events(unix_time), result, unix_time);
  }
}

std::string& TrialLog::events(double unix_time) {
  if (!events_.is_started && events_.buffer.empty()) {
    tensorboard::append_header(events_.buffer, unix_time);
  }
  return events_.buffer;
}

std::size_t TrialLog::buffered_bytes() const {
  return json_.buffer.size() + csv_.buffered_bytes() + events_.buffer.size();
}

void TrialLog::make_directory() {
  if (!has_directory_) {
    settings_->experiment.make_directory(directory_);
    has_directory_ = true;
  }
}

// A trial may remove its own directory. That is not an error, and the lost lines are not rewritten.
bool TrialLog::forget_removed_files() {
  const files::Folder& experiment = settings_->experiment;
  std::error_code ignored;
  if (!has_directory_ || experiment.contains(directory_) ||
      !std::filesystem::exists(experiment.path(), ignored)) {
    return false;
  }
  has_directory_ = false;
  was_started_ = has_worker_;
  json_ = events_ = {};
  csv_.forget_file();
  return true;
}

void TrialLog::write_params() {
  if (directory_.empty() || !was_started_) {
    return;
  }
  make_directory();
  if (params_.empty()) {
    return;
  }
  if (has_params_) {
    settings_->experiment.replace(path_of("params.json"), params_);
  } else {
    settings_->experiment.write(path_of("params.json"), params_);
  }
  has_params_ = true;
  params_ = std::string();
}

void TrialLog::write() {
  try {
    write_files();
  } catch (const StorageError&) {
    if (!forget_removed_files()) {
      throw;
    }
  }
}

void TrialLog::write_files() {
  if (directory_.empty() || !was_started_) {
    return;
  }
  write_params();
  if (settings_->files.json && (!json_.is_started || !json_.buffer.empty())) {
    write_stream("result.json", json_);
  }
  write_csv();
  if (!events_.buffer.empty()) {
    write_stream(settings_->event_file, events_);
  }
}

void TrialLog::write_stream(std::string_view name, Stream& stream) {
  if (stream.is_started) {
    settings_->experiment.append(path_of(name), stream.buffer);
  } else {
    settings_->experiment.write(path_of(name), stream.buffer);
  }
  stream.is_started = true;
  stream.buffer.clear();
  if (!has_worker_) {
    stream.buffer.shrink_to_fit();
  }
}

void TrialLog::write_csv() {
  const files::Folder& experiment = settings_->experiment;
  // A resume repairs only the files of trials that had a worker, so the others' must be complete.
  const std::optional<CsvLog::Change> change = csv_.take_change(
      has_worker_ && !is_stopping_ ? CsvLog::Widening::kIfCheap : CsvLog::Widening::kNow,
      [&] { return files::read(experiment.path() / path_of(kCsvName)).value_or(""); });
  if (!change) {
    return;
  }
  switch (change->kind) {
    case CsvLog::Change::Kind::kCreate:
      experiment.write(path_of(kCsvName), change->bytes);
      break;
    case CsvLog::Change::Kind::kAppend:
      experiment.append(path_of(kCsvName), change->bytes);
      break;
    case CsvLog::Change::Kind::kReplace:
      experiment.replace(path_of(kCsvName), change->bytes);
      break;
  }
}

void TrialLog::write_failure(const Failure& failure, double unix_time) {
  if (directory_.empty()) {
    return;
  }
  forget_removed_files();
  make_directory();
  std::string entry = fmt::format("Failure # {} (occurred at {})\n", failures_,
                                  format_date(static_cast<std::int64_t>(unix_time)));
  // A traceback ends with the message; a crashed trial's output does not.
  if (failure.details.find(failure.message) == std::string::npos) {
    entry += failure.message + '\n';
  }
  entry += failure.details;
  entry += entry.ends_with('\n') ? "\n" : "\n\n";
  settings_->experiment.append(path_of("error.txt"), entry);
  if (failure.exception.is_opaque()) {
    settings_->experiment.replace(path_of("error.pkl"), payload_of(*failure.exception.as_opaque()));
  } else if (failures_ > 1) {
    settings_->experiment.remove(path_of("error.pkl"));
  }
}

std::string TrialLog::path_of(std::string_view name) const {
  return fmt::format("{}/{}", directory_, name);
}

}  // namespace tunewright
