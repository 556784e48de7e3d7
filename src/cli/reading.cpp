#include "cli/reading.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/terminal.h"
#include "driver/progress_table.h"
#include "store/remote/manifest.h"
#include "store/remote/python_store.h"

namespace tunewright::cli {

namespace {

std::shared_ptr<Experiment> download_experiment(ObjectStore& store) {
  const auto folder = std::make_shared<remote::TemporaryFolder>();
  if (!remote::download_state(store, folder->path())) {
    throw StorageError("there is no experiment in " + store.name());
  }
  return {new Experiment(folder->path()), [folder](const Experiment* copy) { delete copy; }};
}

std::shared_ptr<ObjectStore> remote_named(const std::string& place) {
  return is_remote(place) ? connect_through_python(python_program(), place) : nullptr;
}

}  // namespace

std::string python_program() {
  const char* named = std::getenv("TUNEWRIGHT_PYTHON");
  return named != nullptr && *named != '\0' ? named : "python3";
}

Opened::Opened(const Arguments& arguments)
    : remote(remote_named(arguments.text("DIR").value())),
      experiment(remote ? download_experiment(*remote)
                        : std::make_shared<Experiment>(arguments.text("DIR").value())),
      results(experiment, remote ? remote->name() : "") {}

std::shared_ptr<Experiment> open_experiment(const Arguments& arguments) {
  return Opened(arguments).experiment;
}

TrialId find_trial(const Experiment& experiment, const std::string& word) {
  for (TrialId number = 0; number < experiment.size(); ++number) {
    if (word == std::to_string(number)) {
      return number;
    }
  }
  if (const std::optional<TrialId> number = experiment.find(word)) {
    return *number;
  }
  for (TrialId number = 0; number < experiment.size(); ++number) {
    if (experiment.trial(number).plan.name == word) {
      return number;
    }
  }
  throw InvalidArgument(fmt::format("there is no trial '{}'; 'tunewright trials {}' lists them",
                                    word, shell_quoted(experiment.directory().native())));
}

Map to_map(const TrialResult& trial) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Value() : text; };
  return {{"number", trial.number},
          {"id", trial.id},
          {"name", trial.name},
          {"status", to_string(trial.status)},
          {"config", trial.config},
          {"metrics", trial.metrics},
          {"directory", or_null(trial.directory)},
          {"checkpoint", or_null(trial.checkpoint)},
          {"error", or_null(trial.error)}};
}

void print_trials(const Opened& opened, std::span<const TrialId> trials,
                  const Arguments& arguments) {
  if (arguments.has("--json")) {
    List list;
    for (const TrialId number : trials) {
      list.items.emplace_back(to_map(opened.results.trial(number)));
    }
    print_json(list);
    return;
  }
  const std::shared_ptr<Experiment>& experiment = opened.experiment;
  const std::vector<Objective> objectives = experiment->objectives();
  std::vector<ProgressRow> rows;
  for (const TrialId number : trials) {
    rows.push_back(row_of(experiment->trial(number), objectives));
    rows.back().status = to_string(experiment->status(number));
  }
  print(format_table(rows, table_width()));
}

}  // namespace tunewright::cli
