#include "cli/reading.h"

#include <fmt/format.h>

#include <cmath>

#include "analysis/runs.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "driver/progress_table.h"

namespace tunewright::cli {

Opened::Opened(const Arguments& arguments)
    : Opened(open_place(arguments.text("DIR").value(), arguments.integer("--run", 1))) {
  if (arguments.has("--run")) {
    return;
  }
  const std::string others = describe_other_runs(
      remote ? experiment->directory().native() : arguments.text("DIR").value(), "--run N");
  if (!others.empty()) {
    print_aside(others + "\n");
  }
}

Opened::Opened(OpenedPlace place)
    : remote(std::move(place.remote)),
      experiment(std::move(place.experiment)),
      results(experiment, remote ? remote->name() : "") {}

std::filesystem::path selected_path(const Arguments& arguments) {
  const std::filesystem::path path = arguments.text("DIR").value();
  return arguments.has("--run") ? select_run(path, arguments.integer("--run", 1)).store : path;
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
          {"error", or_null(trial.error)},
          {"outcome", trial.outcome}};
}

Map to_map(const TrialResult& trial, const Ranked& ranked) {
  Map map = to_map(trial);
  map.set("value", ranked.value);
  map.set("repeats", ranked.repeats);
  return map;
}

Value describe_recommendation(const std::optional<Recommendation>& found) {
  if (!found) {
    return {};
  }
  // JSON has no infinity.
  const auto bounds = [](const std::optional<Recommendation::Interval>& interval) {
    return interval && std::isfinite(interval->low) ? Value(List{{interval->low, interval->high}})
                                                    : Value();
  };
  return Map{{"config", found->config},
             {"trial", found->trial},
             {"value", found->value},
             {"interval", bounds(found->interval)},
             {"runs", found->runs},
             {"gain", found->gain ? Value(*found->gain) : Value()},
             {"gain_interval", bounds(found->gain_interval)},
             {"beats_defaults", found->beats_defaults},
             {"summary", found->summary}};
}

void print_trials(const Opened& opened, std::span<const TrialId> trials,
                  const Arguments& arguments) {
  if (arguments.has("--json")) {
    Output output;
    JsonListWriter list(output);
    for (const TrialId number : trials) {
      list.add(to_map(opened.results.trial(number)));
    }
    list.finish();
    return;
  }
  const std::shared_ptr<Experiment>& experiment = opened.experiment;
  const std::vector<Objective> objectives = experiment->objectives();
  const std::vector<TrialOutcome> outcomes = outcomes_of(*experiment);
  std::vector<ProgressRow> rows;
  for (const TrialId number : trials) {
    rows.push_back(row_of(experiment->trial(number), outcomes[number], objectives));
  }
  print(format_table(rows, table_width()));
}

}  // namespace tunewright::cli
