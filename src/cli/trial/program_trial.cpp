#include "cli/trial/program_trial.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/json.h"
#include "base/values.h"
#include "cli/trial/code_edits.h"
#include "cli/trial/report_reader.h"
#include "cli/trial/wandb_agent.h"
#include "exec/local/assignment.h"
#include "exec/local/attempt.h"
#include "exec/local/system_failures.h"
#include "exec/worker/native_worker.h"
#include "exec/worker/program_process.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/spawn.h"
#include "os/system_error.h"

namespace tunewright::cli {
namespace {

namespace fs = std::filesystem;

// A last report waits this long for the program's exit, which tells its whole time and memory.
constexpr double kExitWaitSeconds = 0.025;

// What lasts from trial to trial.
struct Runner {
  explicit Runner(const Map& description)
      : program(Program::from_description(description)),
        code(description["code"]),
        reader(program) {
    std::erase_if(environment, [](const auto& variable) {
      return variable.first.starts_with("TUNEWRIGHT_PARAM_") ||
             variable.first == "TUNEWRIGHT_CHECKPOINT";
    });
    environment["TUNE_ORIG_WORKING_DIR"] = launch_directory;
    // Python holds its output back in a pipe, so reports would come too late to stop a trial.
    environment.try_emplace("PYTHONUNBUFFERED", "1");
  }

  Program program;
  Value code;  // as snapshot_code gave it
  ReportReader reader;
  ProgramOwner owner;
  fs::path launch_directory = fs::current_path();
  std::map<std::string, std::string> environment = own_environment();
};

std::string variable_for(std::string_view key) {
  std::string name = "TUNEWRIGHT_PARAM_";
  for (const unsigned char letter : key) {
    name += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
  }
  return name;
}

// The driver's params.json serves, unless it is missing or may be an earlier attempt's.
std::string config_file(const Worker& worker) {
  if (std::string path = worker.directory() + "/params.json";
      worker.trial().attempt == 1 && fs::exists(path)) {
    return path;
  }
  files::Folder(worker.directory()).write("config.json", to_json(worker.trial().config));
  return worker.directory() + "/config.json";
}

std::vector<std::string> environment_for(const Runner& runner, const Worker& worker) {
  std::map<std::string, std::string> variables = runner.environment;
  const wire::Assign& trial = worker.trial();
  for_each_flat(trial.config, [&](std::string_view key, const Value& value) {
    const std::string name = variable_for(key);
    if (std::string text = to_argument(value); fits_environment(name, text)) {
      variables[name] = std::move(text);
    } else {
      write_some(
          kStandardError,
          fmt::format("{} is not set, since its value is too long or has a NUL character. It is "
                      "in the file that TUNEWRIGHT_CONFIG names.\n",
                      name));
    }
  });
  variables["TUNEWRIGHT_CONFIG"] = config_file(worker);
  variables["TUNEWRIGHT_TRIAL_ID"] = trial.id;
  variables["TUNEWRIGHT_TRIAL_SEED"] = std::to_string(trial.seed);
  variables["TUNEWRIGHT_TRIAL_DIR"] = worker.directory();
  if (trial.restore) {
    variables["TUNEWRIGHT_CHECKPOINT"] = worker.locate(*trial.restore);
  }
  if (trial.group) {
    for (auto& [name, value] : variables_of(*trial.group)) {
      variables[name] = std::move(value);
    }
  }
  if (runner.program.wandb_metric) {
    prepare_wandb_run(*runner.program.wandb_metric, trial.config, worker.directory(), variables);
  }
  return to_assignments(variables);
}

class ProgramTrial {
 public:
  ProgramTrial(Runner& runner, Worker& worker) : runner_(runner), worker_(worker) {}

  std::optional<Failure> run() {
    if (std::optional<Failure> failure = start()) {
      return failure;
    }
    const ReportReader::Sink sink = [this](ProgramReport report) { take(std::move(report)); };
    runner_.reader.reset();
    while (!process_->exit()) {
      process_->wait(held_ ? held_until_ - monotonic_seconds() : HUGE_VAL,
                     [&](std::size_t stream, std::string_view bytes) {
                       runner_.reader.feed(stream, bytes, sink);
                     });
      if (!process_->exit() && monotonic_seconds() >= held_until_) {
        send_held();
      }
    }
    if (process_->is_terminated()) {
      die_of(SIGTERM);
    }
    runner_.reader.finish(sink);
    return conclude(*process_->exit());
  }

 private:
  std::optional<Failure> start() {
    for (std::string& warning : describe_code_edits(runner_.code)) {
      worker_.send_notice(std::move(warning));
    }
    std::vector<std::string> arguments =
        runner_.program.arguments_for(worker_.trial().config, {{"seed", worker_.trial().seed},
                                                               {"trial_id", worker_.trial().id},
                                                               {"trial_dir", worker_.directory()}});
    const bool is_fixed = arguments.front() == runner_.program.command.front();
    if (runner_.program.runs_in_trial_directory) {
      fs::current_path(worker_.directory());
      if (arguments.front().find('/') != std::string::npos) {
        arguments.front() = runner_.launch_directory / arguments.front();
      }
    }
    std::vector<std::string> environment = environment_for(runner_, worker_);
    try {
      process_.emplace(runner_.owner, std::move(arguments), std::move(environment));
    } catch (const ResourceShortage& error) {
      return refused_start(error.what());
    } catch (const InvalidArgument& error) {
      return Failure{.message = error.what()};
    } catch (const Error& error) {
      return Failure{.kind = is_fixed ? Failure::Kind::kSetup : Failure::Kind::kRaised,
                     .message = error.what()};
    }
    return std::nullopt;
  }

  void take(ProgramReport report) {
    send_held();
    measure(report.metrics);
    held_ = std::move(report);
    held_until_ = monotonic_seconds() + kExitWaitSeconds;
    if (held_->waits) {
      send_held();
    }
  }

  void measure(Map& metrics) {
    metrics.set(kWallTime, process_->wall_time_s());
    metrics.set(kPeakMemory, process_->peak_rss_mb());
  }

  void send_held() {
    if (!held_) {
      return;
    }
    ProgramReport report = *std::exchange(held_, std::nullopt);
    has_reported_ = true;
    if (runner_.program.reports_at_exit) {
      deep_merge(latest_, report.metrics);
    }
    const Worker::Order order =
        worker_.report(std::move(report.metrics), [&] { return stage(report.checkpoint); });
    const bool was_stopped =
        std::exchange(is_stopped_, std::holds_alternative<command::Stop>(order));
    if (report.waits) {
      process_->answer(is_stopped_ ? "stop\n" : "continue\n");
    } else if (is_stopped_ && !was_stopped) {
      process_->terminate();
    }
  }

  std::optional<StagedCheckpoint> stage(const std::string& path) {
    if (path.empty() || worker_.trial().group.value_or(Membership()).rank != 0) {
      return std::nullopt;
    }
    if (!fs::is_directory(path) && !fs::is_regular_file(path)) {
      throw InvalidArgument(
          fmt::format("the checkpoint {} {}", path,
                      fs::exists(path) ? "is neither a file nor a folder" : "does not exist"));
    }
    return worker_.stage_copy(path);
  }

  std::optional<Failure> conclude(const wire::Exited& exit) {
    const bool has_succeeded = exit.code == 0 && exit.signal == 0;
    // A program that was restored at its last step has nothing left to report.
    const bool owes_result = !has_reported_ && !worker_.trial().restore;
    if (has_succeeded && (held_ || owes_result || runner_.program.reports_at_exit)) {
      deep_merge(latest_, held_ ? held_->metrics : Map());
      held_ = {std::move(latest_)};
      measure(held_->metrics);
    }
    const bool was_stopped = is_stopped_;
    send_held();
    if (has_succeeded || was_stopped) {
      return std::nullopt;
    }
    return Failure{.kind = exit.signal != 0 ? Failure::Kind::kCrashed : Failure::Kind::kRaised,
                   .message = describe(exit)};
  }

  Runner& runner_;
  Worker& worker_;
  std::optional<ProgramProcess> process_;
  std::optional<ProgramReport> held_;
  double held_until_ = 0;
  Map latest_;
  bool has_reported_ = false;
  bool is_stopped_ = false;
};

}  // namespace

void serve_program_trials() {
  serve_trials([](const wire::Setup& setup) -> NativeTrial {
    return [runner = std::make_shared<Runner>(setup.options)](Worker& worker) {
      try {
        return ProgramTrial(*runner, worker).run();
      } catch (...) {
        return std::optional(current_failure());
      }
    };
  });
}

}  // namespace tunewright::cli
