#include "cli/driving.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "api/assembly.h"
#include "base/text.h"
#include "cli/reading.h"
#include "cli/spec/plan.h"
#include "cli/terminal.h"
#include "cli/trial/program_trial.h"
#include "exec/cluster/cluster_executor.h"
#include "os/signal_watch.h"
#include "os/spawn.h"
#include "store/remote/mirror.h"
#include "store/remote/python_store.h"

namespace tunewright::cli {
namespace {

constexpr std::int64_t kMostSilentFailures = 10;
constexpr int kSignalExitBase = 128;

std::string beside_program(const char* name) {
  return std::filesystem::path(own_program()).parent_path() / name;
}

void check_program(const Program& program, const Fields& fields) {
  const std::string& name = program.command.front();
  const bool is_looked_up_here =
      fields.text("backend", "local") == "local" && name.find('{') == std::string::npos &&
      (fields.find("env") == nullptr || fields.find("env")->find("PATH") == nullptr);
  if (is_looked_up_here && !find_program(name)) {
    const bool exists = std::filesystem::exists(name);
    throw InvalidArgument(fmt::format("cannot run '{}': {}", name,
                                      !exists ? "there is no such program"
                                      : name.find('/') == std::string::npos
                                          ? "it is not on PATH; write ./" + name
                                          : "it is not an executable file"));
  }
  for (const auto& [typo, meant] : program.likely_typos()) {
    print_aside(fmt::format("{{{}}} is no parameter and stays as it is; did you mean {{{}}}?\n",
                            typo, meant));
  }
}

std::unique_ptr<Backend> backend_for(const Fields& fields) {
  const std::string name = fields.text("backend", "local");
  for (const Key& key : experiment_keys()) {
    const std::string_view owner = backend_of_key(key.name);
    if (const Item* item = fields.find(key.name);
        item != nullptr && !owner.empty() && name != owner) {
      item->refuse(fmt::format("{} is for the {} back end, not {}", key.name, owner, name));
    }
  }
  if (name == "ray") {
    return make_ray_backend({python_program(), fields.text("address", "auto"),
                             fields.find("wait_for_nodes") != nullptr
                                 ? std::optional(fields.is_on("wait_for_nodes"))
                                 : std::nullopt});
  }
  if (name == "slurm") {
    return make_slurm_backend({beside_program("tunewright-agent"), fields.text("partition"),
                               fields.integer("max_jobs", 1).value_or(SlurmOptions().max_jobs),
                               fields.texts("srun_args")});
  }
  return nullptr;
}

std::unique_ptr<Executor> executor_for(const Plan& plan, const Fields& fields, bool is_mirrored) {
  LocalOptions job = local_options(plan.options);
  job.supervisor = beside_program("tunewright-supervisor");
  job.worker.language_options = plan.program.describe();
  job.arguments = {own_program(), kWorkerWord};
  // Each trial's program is a new process all the same.
  job.reuses_workers = true;
  job.echoes_output = fields.is_on("echo");
  if (fields.is_on("split_output")) {
    job.output_file = "stdout";
    job.errors_file = "stderr";
  }
  for (const Item& variable : fields.children("env")) {
    job.environment[variable.key] = variable.text;
  }
  if (std::unique_ptr<Backend> backend = backend_for(fields)) {
    return make_cluster_executor(std::move(backend), {std::move(job), {}, is_mirrored});
  }
  job.environment.merge(own_environment());
  return make_local_executor(std::move(job));
}

LogFiles log_files_for(const Fields& fields) {
  const std::vector<std::string> kinds = fields.texts("log_files");
  const auto has = [&](const char* kind) {
    return fields.find("log_files") == nullptr || std::ranges::count(kinds, kind) > 0;
  };
  return {has("json"), has("csv"), has("tensorboard")};
}

// Gives the exit code.
int follow(RunOptions parts, const SignalWatch& signals) {
  const std::shared_ptr<Executor> executor = parts.executor;
  executor->watch(signals.descriptor());
  Run run(std::move(parts));
  int received = 0;
  while (run.step()) {
    if (const int signal = signals.take(); signal != 0) {
      // Only a second Ctrl-C kills the trials: a scheduler may send several signals.
      if (std::exchange(received, signal) == 0 || signal == SIGINT) {
        run.interrupt();
      }
    }
  }
  executor->close();
  const TrialTable& trials = run.controller().trials();
  if (run.controller().stage().kind == fact::Stage::Kind::kInterrupted) {
    return kSignalExitBase + received;
  }
  const bool has_failed =
      trials.count(Status::kTerminated) == 0 || run.controller().settings().fail_fast;
  return trials.count(Status::kError) > 0 && has_failed ? kFailure : kSuccess;
}

// A signal gives up the wait; the working copy keeps what is not uploaded.
void finish_uploads(Mirror* mirror, const SignalWatch& signals) {
  while (mirror != nullptr && !mirror->finish(0.1)) {
    if (signals.take() != 0) {
      throw Error("the upload is unfinished; 'tunewright resume' on this machine completes it");
    }
  }
}

}  // namespace

int drive(const Item& description, Beginning beginning) {
  Plan plan = read_plan(description);
  const Fields fields(description);
  check_program(plan.program, fields);
  std::string place = plan.options.directory;
  const SignalWatch signals{SIGINT, SIGTERM, SIGHUP, SIGUSR1};
  std::shared_ptr<Mirror> mirror;
  if (is_remote(place)) {
    const std::shared_ptr<ObjectStore> store = connect_through_python(python_program(), place);
    mirror = std::make_shared<Mirror>(store, MirrorOptions());
    place = store->name();
    plan.options.directory = mirror->directory();
  }
  if (beginning == Beginning::kNew && Store::exists(plan.options.directory)) {
    throw InvalidArgument(
        fmt::format("{0} holds an experiment: 'tunewright resume {0}' goes on with it, and "
                    "--replace sets it aside",
                    shell_quoted(place)));
  }
  plan.options.resume = beginning >= Beginning::kResume;
  plan.options.retry_failed = beginning == Beginning::kResumeAndRetry;

  const std::string name = std::filesystem::path(plan.program.command.front()).filename();
  RunOptions parts = assemble(name, plan.space, plan.options);
  Item stored = description;
  std::erase_if(stored.children,
                [](const Item& item) { return item.key == "dir"; });  // may hold keys
  parts.definition.set("door", "command");
  parts.definition.set("description", stored.save());
  parts.definition.set("launch_directory", std::filesystem::current_path().native());
  parts.settings.most_silent_failures = kMostSilentFailures;
  parts.log_files = log_files_for(fields);
  parts.mirror = mirror;
  parts.observers = {standard_progress(parts, plan.options.verbosity, place)};
  parts.executor = executor_for(plan, fields, mirror != nullptr);
  int code = kFailure;
  try {
    code = follow(std::move(parts), signals);
  } catch (const Error&) {
    finish_uploads(mirror.get(), signals);
    throw;
  }
  finish_uploads(mirror.get(), signals);
  return code;
}

}  // namespace tunewright::cli
