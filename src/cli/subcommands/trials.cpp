#include <algorithm>

#include "cli/reading.h"
#include "cli/subcommands.h"

namespace tunewright::cli {
namespace {

int list_trials(const Arguments& arguments) {
  const Opened opened(arguments);
  const std::shared_ptr<Experiment>& experiment = opened.experiment;
  const std::vector<std::string> wanted = arguments.all("--status");
  std::vector<TrialId> trials;
  for (TrialId number = 0; number < experiment->size(); ++number) {
    if (wanted.empty() || std::ranges::count(wanted, to_string(experiment->status(number))) > 0) {
      trials.push_back(number);
    }
  }
  print_trials(opened, trials, arguments);
  return kSuccess;
}

}  // namespace

Subcommand trials_subcommand() {
  return {.name = "trials",
          .summary = "List an experiment's trials",
          .operands = {directory_operand()},
          .options = {{"--status",
                       "STATUS",
                       "Only PENDING, RUNNING, PAUSED, TERMINATED or ERROR ones; repeatable",
                       {"PENDING", "RUNNING", "PAUSED", "TERMINATED", "ERROR"}},
                      run_option(),
                      json_option()},
          .run = list_trials};
}

}  // namespace tunewright::cli
