#include "driver/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "analysis/outcome.h"
#include "analysis/place.h"
#include "analysis/runs.h"
#include "base/text.h"
#include "driver/checks/search_checks.h"
#include "driver/checks/settings_monitor.h"
#include "driver/console.h"
#include "driver/execution.h"
#include "driver/options.h"
#include "driver/stored_settings.h"
#include "driver/validation.h"
#include "engine/definition.h"
#include "engine/run.h"
#include "os/stop_signals.h"
#include "search/sources.h"
#include "store/layout.h"
#include "store/remote/mirror.h"
#include "store/remote/python_store.h"

namespace tunewright {
namespace {

constexpr double kUploadWaitS = 0.1;

std::optional<RunFile> run_to_resume(const ExperimentSpec& spec) {
  if (spec.resumed_run) {
    return run_with_id(spec.directory, *spec.resumed_run);
  }
  std::optional<RunFile> run;
  if (spec.door != Door::kCommand && is_restarted()) {
    run = run_for_call(spec.directory, spec.call.number);
  }
  if (!run && spec.if_exists == IfExists::kResume && Store::exists(spec.directory)) {
    run = select_run(spec.directory);
  }
  return run;
}

std::string describe_earlier_run(const ExperimentSpec& spec, const std::string& place,
                                 const RunOverview& earlier, std::int64_t number) {
  const std::string selected = fmt::format("{} --run {}", shell_quoted(place), earlier.number);
  const std::string resume = spec.door == Door::kPython
                                 ? fmt::format("Tuner.restore(..., run={})", earlier.number)
                                 : fmt::format("`tunewright resume {}`", selected);
  return fmt::format(
      "{} already holds an earlier run ({}). This is a separate one, run {}. The earlier one is "
      "kept: `tunewright status {}` reads it, and {} resumes it.",
      printable(place), earlier.text(), number, printable(selected), printable(resume));
}

// Fills in the settings that follow from others.
Settings settings_for_run(const ExperimentSpec& spec, bool resumes) {
  Settings settings = spec.settings;
  if (!spec.checks_metrics) {
    settings.required_metrics.clear();
  } else if (settings.required_metrics.empty()) {
    for (const Objective& objective : settings.objectives) {
      settings.required_metrics.push_back(objective.metric);
    }
  }
  if (settings.cost_budget) {
    settings.required_metrics.push_back(settings.cost_key);  // or the run would never end
  }
  Retention& retention = settings.retention;
  if (retention.per_experiment && !retention.ranking && !settings.objectives.empty()) {
    retention.ranking = settings.objectives.front();
  }
  if (spec.execution == Execution::kCallerThread) {
    settings.max_concurrent = 1;
    settings.has_one_worker = true;
  }
  if (!spec.restore.empty()) {
    // Old trainables name a checkpoint by the prefix of its files.
    if (!resumes && !std::filesystem::exists(spec.restore) &&
        !std::filesystem::exists(spec.restore + ".tune_metadata")) {
      refuse_option(spec.door, "restore",
                    fmt::format("names no checkpoint: {} does not exist", spec.restore));
    }
    settings.initial_checkpoint = {
        .key = {.owner = kNoTrial}, .path = layout::normalise(spec.restore), .foreign = true};
  }
  return settings;
}

// Where the scheduler ends the trials that go all the way.
std::optional<FullLength> full_length_under(const Scheduler& scheduler) {
  const Map definition{{"scheduler", scheduler.describe()}};
  const Value* max_t = scheduler_setting(definition, "max_t");
  const Value* stops = scheduler_setting(definition, "stop_last_trials");
  if (max_t == nullptr || !max_t->number() || (stops != nullptr && stops->number() == 0)) {
    return std::nullopt;
  }
  return FullLength{OutcomeRules(definition).length_key(), max_t->as_double()};
}

PolicySet policies_for_run(const ExperimentSpec& spec) {
  PolicySet policies{spec.source ? spec.source : make_source(spec.search),
                     spec.scheduler ? spec.scheduler : std::make_shared<Scheduler>(), spec.stopper};
  if (spec.repeat > 1) {
    policies.source = repeat_trials(policies.source, spec.repeat, false);
  }
  if (spec.confirm) {
    policies.source = confirm_winner(policies.source, full_length_under(*policies.scheduler));
  }
  if (spec.stopper) {
    spec.stopper->prepare(spec.settings.objectives);
  }
  return policies;
}

Map definition_for_run(const ExperimentSpec& spec, const std::string& place) {
  Map definition = spec.definition;
  definition.set("name", std::filesystem::path(spec.directory).filename().native());
  definition.set("directory", spec.call.asked.empty() ? place : spec.call.asked);
  if (spec.call.number > 0) {
    definition.set("call", spec.call.number);
  }
  if (spec.door == Door::kCpp) {
    definition.set("search", describe_search_options(spec));
  }
  definition.set("door", spec.door == Door::kPython ? "python"
                         : spec.door == Door::kCpp  ? "c++"
                                                    : "command");
  definition.set("restart", spec.restart.empty() ? Value() : describe_restart(spec.restart));
  definition.set("options", describe_options(spec));
  if (spec.settings.objectives.empty() && spec.settings.required_metrics.size() == 1) {
    definition.set("metric", spec.settings.required_metrics.front());  // given without a mode
  }
  return definition;
}

std::shared_ptr<Observer> progress_for_run(const ExperimentSpec& spec, const std::string& place,
                                           bool resumes) {
  const std::string hint =
      spec.resume_hint.empty() ? "tunewright resume " + shell_quoted(place) : spec.resume_hint;
  return std::make_shared<Progress>(
      *spec.console,
      Progress::Options{
          .verbosity = static_cast<int>(std::min<std::int64_t>(spec.verbosity, 3)),
          .objectives = spec.settings.objectives,
          .heading = fmt::format("{} {} on {}\nResults: {}", resumes ? "Resuming" : "Tuning",
                                 spec.settings.trainable, describe_capacity(spec), place),
          .resume_hint = "Saved. To go on: " + hint,
          .directory = spec.directory});
}

// Its warnings go to the observers that the run has so far.
std::shared_ptr<Observer> monitor_for_run(const ExperimentSpec& spec, const RunOptions& run) {
  SettingsMonitor::Options options{.objectives = spec.settings.objectives,
                                   .stopper = spec.stopper,
                                   .reads_printed_reports = spec.door == Door::kCommand};
  options.warn = [observers = run.observers](const std::string& text) {
    for (const auto& observer : observers) {
      observer->on_warning(text);
    }
  };
  for (const std::string& metric : spec.settings.required_metrics) {
    options.findings.keys.push_back({metric, "the metric"});
  }
  if (const Retention& retention = run.settings.retention;
      retention.ranking && (retention.per_trial || retention.per_experiment)) {
    options.findings.keys.push_back({retention.ranking->metric, "the checkpoints' metric"});
  }
  check_warm_start(spec.search, options.objectives, options.findings);
  return std::make_shared<SettingsMonitor>(std::move(options));
}

}  // namespace

Driver::Driver(ExperimentSpec spec) {
  validate(spec);
  spec.machine = offered_machine(spec);
  spec.python = spec.python.empty() ? python_program() : spec.python;
  spec.console = spec.console ? spec.console : standard_console();
  if (spec.execution == Execution::kCallerThread && spec.settings.trial_timeout_s) {
    spec.console->warn("trial_timeout_s has no effect in local_mode, where no trial can be ended");
  }
  if (backend_name(spec) == "local" && std::getenv("RAY_JOB_CONFIG_JSON_ENV_VAR") != nullptr) {
    spec.console->warn(fmt::format(
        "This Ray job runs all its trials on one node. To use the cluster, set {} to ray{}.",
        spell(spec.door, "backend"),
        spec.door == Door::kPython ? ", and give no num_cpus, num_gpus or resources" : ""));
  }
  PolicySet policies = policies_for_run(spec);
  take_directory(spec);
  const std::optional<RunFile> resumed = run_to_resume(spec);
  const bool is_resumed = resumed.has_value();
  // A program that is started again states all its settings anew.
  if (is_resumed && resumed->id() && spec.door == Door::kCpp && !is_restarted()) {
    fill_from_stored(spec, resumed->definition);
    validate(spec);
    policies = policies_for_run(spec);
  }
  std::optional<RunOverview> earlier;
  if (!is_resumed && Store::exists(directory_) && !spec.definition.contains("continues")) {
    earlier = overview_of(select_run(directory_));
  }
  RunOptions options{.settings = settings_for_run(spec, is_resumed),
                     .seed = spec.seed,
                     .policies = std::move(policies),
                     .hooks = spec.hooks,
                     .observers = spec.observers,
                     .directory = directory_,
                     .mirror = mirror_,
                     .log_files = spec.log_files,
                     .definition = definition_for_run(spec, place_),
                     .resumption = is_resumed ? std::optional(spec.resumption) : std::nullopt};
  if (is_resumed && !resumed->is_latest()) {
    options.archived_store = resumed->store;
  }
  options.observers.push_back(progress_for_run(spec, place_, is_resumed));
  options.observers.push_back(monitor_for_run(spec, options));
  options.executor = executor_ = make_executor(spec, mirror_);
  run_ = std::make_unique<Run>(std::move(options));
  note_driven(summary().run_id);
  if (earlier) {
    spec.console->warn(describe_earlier_run(spec, place_, *earlier, run_->store()->origin().run));
  }
}

Driver::~Driver() = default;

// Afterwards the spec's directory is the local, absolute one.
void Driver::take_directory(ExperimentSpec& spec) {
  if (!spec.remote && is_remote(spec.directory)) {
    spec.remote = connect_through_python(spec.python, std::exchange(spec.directory, ""));
  }
  if (spec.remote) {
    // A local directory that outlasts the run must hold the checkpoints themselves.
    const bool keeps_stubs = backend_name(spec) != "local" && spec.directory.empty();
    mirror_ = std::make_shared<Mirror>(
        spec.remote, MirrorOptions{.directory = spec.directory, .keeps_stubs = keeps_stubs});
    spec.directory = mirror_->directory();
  } else if (spec.directory.empty()) {
    refuse_option(spec.door, "directory", "is missing: an experiment needs one");
  }
  if (std::error_code ignored; spec.if_exists == IfExists::kResume &&
                               std::filesystem::is_regular_file(spec.directory, ignored)) {
    const RunFile run = select_run(spec.directory);
    spec.resumed_run = run.id();
    spec.directory = layout::experiment_of(run.store);
    spec.call.asked.clear();
  }
  if (spec.if_exists == IfExists::kRefuse && Store::exists(spec.directory)) {
    throw InvalidArgument(
        fmt::format("{0} holds an experiment: 'tunewright resume {0}' goes on with it, and "
                    "--replace sets it aside",
                    shell_quoted(spec.remote ? spec.remote->name() : spec.directory)));
  }
  directory_ = spec.directory = layout::normalise(spec.directory);
  place_ = spec.remote ? spec.remote->name() : directory_;
}

bool Driver::step() { return run_->step(); }

RunSummary Driver::finish(const SignalSource& signals) {
  try {
    if (signals.descriptor >= 0) {
      executor_->watch(signals.descriptor);
    }
    while (run_->step()) {
      signals.deliver();
    }
  } catch (...) {
    close(signals);
    throw;
  }
  close(signals);
  return summary();
}

RunSummary Driver::summary() const {
  const Controller& controller = run_->controller();
  const TrialTable& trials = controller.trials();
  return {.run_id = static_cast<RunId>(controller.settings().run_id),
          .is_interrupted = controller.stage().kind == fact::Stage::Kind::kInterrupted,
          .signal = signal_,
          .trials = trials.size(),
          .terminated = static_cast<std::int64_t>(trials.count(Status::kTerminated)),
          .failed = static_cast<std::int64_t>(trials.count(Status::kError))};
}

void Driver::close(const SignalSource& signals) {
  executor_->close();
  run_->close();
  signals.deliver();  // a signal that came while the run was ending is not about the uploads
  is_uploading_ = true;
  while (mirror_ && !mirror_->finish(kUploadWaitS)) {
    signals.deliver();
    if (gives_up_uploads_) {
      throw Error("the upload is unfinished; a resume on this machine completes it");
    }
  }
}

void Driver::interrupt() { run_->interrupt(); }

bool Driver::on_signal(int signal) {
  const bool is_first = std::exchange(signal_, signal) == 0;
  if (is_uploading_) {
    gives_up_uploads_ = true;
    return true;
  }
  if (is_first || signal == kCtrlC) {
    run_->interrupt(signal);
  }
  return !is_first && signal == kCtrlC;
}

TrialId Driver::trial_count() const { return run_->controller().trials().size(); }

std::optional<std::int64_t> Driver::total_trials() const {
  return run_->controller().source().total();
}

std::vector<TrialId> Driver::unfinished_trials() const {
  return run_->controller().trials().unfinished();
}

const Trial* Driver::find_trial(TrialId number) const {
  return run_->controller().trials().find(number);
}

Capacity Driver::capacity() const { return executor_->capacity(); }

void Driver::fetch_checkpoint(const std::string& path) const {
  if (mirror_) {
    mirror_->fetch_stub(path, never_cancelled);
  }
}

bool Driver::fits(const Resources& request) const {
  return run_->controller().pool().find(request).has_value();
}

}  // namespace tunewright
