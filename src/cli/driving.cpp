#include "cli/driving.h"

#include <fmt/format.h>

#include <filesystem>

#include "cli/spec/experiment.h"
#include "cli/terminal.h"
#include "cli/trial/code_edits.h"
#include "cli/trial/program_trial.h"
#include "driver/driver.h"
#include "driver/signal_forwarder.h"
#include "driver/validation.h"
#include "os/spawn.h"

namespace tunewright::cli {
namespace {

constexpr int kSignalExitBase = 128;
constexpr int kStoppedOnRequest = 3;

void check_program(const Program& program, const ExperimentSpec& spec) {
  const std::string& name = program.command.front();
  const bool is_looked_up_here = backend_name(spec) == "local" &&
                                 name.find('{') == std::string::npos &&
                                 !spec.worker.variables.contains("PATH");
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

// What `tunewright resume` needs in order to read the description again.
Map definition_of(Item description) {
  // A URI may hold credentials.
  std::erase_if(description.children, [](const Item& item) { return item.key == "dir"; });
  return {{"description", description.save()},
          {"launch_directory", std::filesystem::current_path().native()}};
}

int exit_code_of(const RunSummary& summary, bool fails_fast) {
  if (summary.is_interrupted) {
    return summary.signal == 0 ? kStoppedOnRequest : kSignalExitBase + summary.signal;
  }
  return summary.failed > 0 && (summary.terminated == 0 || fails_fast) ? kFailure : kSuccess;
}

}  // namespace

int drive(const Item& description, std::optional<IfExists> if_exists, Resumption resumption,
          std::optional<RunId> resumed_run) {
  auto [spec, program] = read_experiment(description);
  spec.if_exists = if_exists.value_or(spec.if_exists);
  spec.resumption = resumption;
  spec.resumed_run = resumed_run;
  spec.definition = definition_of(description);
  spec.settings.trainable = std::filesystem::path(program.command.front()).filename();
  if (program.wandb_metric) {
    spec.settings.trainable = "sweep";  // its command starts with env
  }
  spec.supervisor = std::filesystem::path(own_program()).replace_filename("tunewright-supervisor");
  spec.worker.arguments = {own_program(), kWorkerWord};
  spec.worker.language_options = program.describe();
  spec.worker.language_options.set("code", snapshot_code(program.command));
  try {
    validate(spec);
    check_program(program, spec);
    const SignalForwarder signals;
    Driver driver(spec);
    return exit_code_of(driver.finish(signals.to(driver)), spec.settings.fail_fast);
  } catch (const InvalidOption& error) {
    if (const Item* item = description.find(error.option())) {
      item->refuse(error.what());
    }
    throw;
  }
}

}  // namespace tunewright::cli
