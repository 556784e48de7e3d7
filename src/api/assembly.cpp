#include "api/assembly.h"

#include <fmt/core.h>

#include <cstdio>
#include <filesystem>

#include "base/text.h"
#include "driver/named_source.h"
#include "exec/machine.h"
#include "model/space/node.h"
#include "os/terminal.h"
#include "search/sources.h"
#include "store/layout.h"

namespace tunewright {
namespace {

std::shared_ptr<Source> source_for(const Space& space, TuneOptions& options) {
  const bool has_nothing_to_learn = space.node().has_grid || options.objectives.empty() ||
                                    space.node().kind == NodeKind::kConstant ||
                                    options.scheduler->traits().changes_configs;
  const bool is_random = options.searcher == "auto" && has_nothing_to_learn;
  std::shared_ptr<Source> source = make_source(space,
                                               {.searcher = is_random ? "random" : options.searcher,
                                                .searcher_options = options.searcher_options,
                                                .points_to_evaluate = options.points_to_evaluate,
                                                .warm_start = options.warm_start,
                                                .constraints = options.constraints,
                                                .result_constraints = options.result_constraints},
                                               std::move(options.own_searcher));
  return options.repeat == 1 ? source : repeat_trials(source, options.repeat, false);
}

Settings settings_for(const std::string& name, const TuneOptions& options) {
  Settings settings{.trainable = name,
                    .objectives = options.objectives,
                    .num_samples = options.num_samples,
                    .resources = options.resources,
                    .max_concurrent = options.max_concurrent,
                    .time_budget_s = options.time_budget_s,
                    .trial_timeout_s = options.trial_timeout_s,
                    .max_failures = options.max_failures,
                    .fail_fast = options.fail_fast,
                    .retention = {options.keep_checkpoints, options.keep_checkpoints_in_experiment,
                                  options.checkpoint_ranking}};
  for (const Objective& objective : options.objectives) {
    settings.required_metrics.push_back(objective.metric);
  }
  for (const auto& [key, threshold] : options.stop) {
    settings.stop.push_back({key, threshold});
  }
  Retention& retention = settings.retention;
  if (retention.per_experiment && !retention.ranking && !options.objectives.empty()) {
    retention.ranking = options.objectives.front();
  }
  if (!options.restore.empty()) {
    if (!std::filesystem::exists(options.restore)) {
      throw InvalidArgument(
          fmt::format("there is no checkpoint to restore at {}", options.restore));
    }
    settings.initial_checkpoint = {
        .key = {.owner = -1}, .path = layout::normalise(options.restore), .foreign = true};
  }
  return settings;
}

Node node_for(const TuneOptions& options) {
  Node node = detect_machine().node;
  node.resources.cpu = options.num_cpus.value_or(node.resources.cpu);
  node.resources.custom = options.custom_resources;
  const std::int64_t gpus = options.num_gpus.value_or(std::ssize(node.gpus));
  if (!(node.resources.cpu >= 0) || gpus < 0) {
    throw InvalidArgument("the numbers of CPUs and GPUs must be at least 0");
  }
  if (gpus > std::ssize(node.gpus) && std::getenv("CUDA_VISIBLE_DEVICES") != nullptr) {
    throw InvalidArgument(fmt::format("{} GPUs are named, but CUDA_VISIBLE_DEVICES lists only {}",
                                      gpus, node.gpus.size()));
  }
  while (std::ssize(node.gpus) < gpus) {
    node.gpus.push_back(std::to_string(node.gpus.size()));
  }
  node.gpus.resize(static_cast<std::size_t>(gpus));
  node.resources.gpu = static_cast<double>(gpus);
  return node;
}

// A closed pipe or a lost terminal must not end the run.
void write_to(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

}  // namespace

RunOptions assemble(const std::string& name, const Space& space, TuneOptions& options) {
  if (options.directory.empty()) {
    throw InvalidArgument("an experiment needs a directory");
  }
  if (!options.scheduler) {
    options.scheduler = std::make_shared<Scheduler>();
  }
  const std::filesystem::path directory = layout::normalise(options.directory);
  RunOptions run{.settings = settings_for(name, options),
                 .seed = options.seed,
                 .policies = {source_for(space, options), options.scheduler, options.stopper},
                 .directory = directory,
                 .definition = {{"name", directory.filename().native()}}};
  if (options.resume && Store::exists(directory)) {
    run.resumption = {.errored = options.retry_failed ? Resumption::Action::kResume
                                                      : Resumption::Action::kSkip};
  }
  return run;
}

LocalOptions local_options(const TuneOptions& options) {
  LocalOptions local{.worker = {layout::normalise(options.directory), node_for(options)},
                     .supervisor = options.supervisor,
                     .expected = options.resources,
                     .grace_s = options.stop_grace_s};
  for (const Objective& objective : options.objectives) {
    local.worker.objectives.push_back(objective.metric);
  }
  return local;
}

std::shared_ptr<Observer> standard_progress(const RunOptions& run, int verbosity,
                                            const std::string& place) {
  Console console{
      .print = [](std::string_view text) { write_to(stdout, text); },
      .warn = [](std::string_view text) { write_to(stderr, std::string(text) + "\n"); }};
  if (terminal_size(stdout)) {
    console.terminal_size = [] {
      const TerminalSize size = terminal_size(stdout).value_or(TerminalSize());
      return Console::Size{size.columns, size.rows};
    };
  }
  Progress::Options options{
      .verbosity = verbosity,
      .objectives = run.settings.objectives,
      .heading = fmt::format("{} {}\nResults: {}", run.resumption ? "Resuming" : "Tuning",
                             run.settings.trainable, place),
      .resume_hint = "Saved. To go on: tunewright resume " + shell_quoted(place),
      .directory = run.directory};
  return std::make_shared<Progress>(std::move(console), std::move(options));
}

}  // namespace tunewright
