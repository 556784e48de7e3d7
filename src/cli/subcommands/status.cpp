#include <fmt/format.h>

#include "base/values.h"
#include "cli/reading.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "driver/progress_table.h"

namespace tunewright::cli {
namespace {

std::string_view state_of(const Opened& opened) {
  const Experiment& experiment = *opened.experiment;
  if (experiment.has_driver()) {
    return "running";
  }
  const std::optional<fact::Stage> stage = experiment.stage();
  if (opened.remote && stage && stage->kind == fact::Stage::Kind::kRunning) {
    return "unfinished";  // whether its driver lives does not show from here
  }
  return opened.results.is_finished() ? "finished" : "interrupted";
}

Value best_of(const Results& results) {
  try {
    return to_map(results.best());
  } catch (const StorageError&) {
    throw;
  } catch (const Error&) {
    return {};  // there is no objective, or no value of it yet
  }
}

Map summarise(const Opened& opened) {
  const auto& [remote, experiment, results] = opened;
  const Map definition = experiment->definition();
  const auto defined = [&](std::string_view key) {
    const Value* value = definition.find_flat(key);
    return value == nullptr ? Value() : *value;
  };
  Map counts;
  for (const Status status :
       {Status::kPending, Status::kRunning, Status::kPaused, Status::kTerminated, Status::kError}) {
    counts.set(to_string(status), results.count(status));
  }
  const std::optional<fact::Stage> stage = experiment->stage();
  return {{"directory", results.directory()},
          {"state", state_of(opened)},
          {"message", stage && !stage->message.empty() ? stage->message : Value()},
          {"trainable", defined("trainable")},
          {"objectives", defined("objectives")},
          {"searcher", defined("source/name")},
          {"scheduler", defined("scheduler/name")},
          {"elapsed_s", experiment->elapsed_s()},
          {"trials", results.size()},
          {"total_trials", defined("total_trials")},
          {"counts", std::move(counts)},
          {"best", best_of(results)}};
}

std::string describe_trials(const Map& summary) {
  std::string text = to_text(summary["trials"]);
  if (!summary["total_trials"].is_null()) {
    text += " of " + to_text(summary["total_trials"]);
  }
  for (const Entry& count : summary["counts"].as_map()) {
    if (count.value.as_int() > 0) {
      text += fmt::format(", {} {}", count.value.as_int(), count.key);
    }
  }
  return text;
}

void print_summary(const Map& summary, const std::vector<Objective>& objectives) {
  const auto line = [](std::string_view label, const Value& value) {
    if (!value.is_null()) {
      print(fmt::format("{:<11} {}\n", label, printable(to_text(value))));
    }
  };
  line("Experiment", summary["directory"]);
  line("State", fmt::format("{} ({})", summary["state"].as_string(),
                            format_duration(summary["elapsed_s"].as_double())));
  line("Cause", summary["message"]);
  line("Tunes", summary["trainable"]);
  for (const Objective& objective : objectives) {
    line("Objective", fmt::format("{} {}", to_string(objective.mode), objective.metric));
  }
  line("Searcher", summary["searcher"]);
  line("Scheduler", summary["scheduler"]);
  line("Trials", describe_trials(summary));
  if (!summary["best"].is_null()) {
    const std::string& metric = objectives.front().metric;
    line("Best", fmt::format("{}, {} with {}", summary["best/name"].as_string(),
                             format_pairs({{metric, summary["best/metrics"].as_map()[metric]}}),
                             format_pairs(flatten(summary["best/config"].as_map()))));
  }
}

int show_status(const Arguments& arguments) {
  const Opened opened(arguments);
  const Map summary = summarise(opened);
  arguments.has("--json") ? print_json(summary)
                          : print_summary(summary, opened.results.objectives());
  return kSuccess;
}

}  // namespace

Subcommand status_subcommand() {
  return {.name = "status",
          .summary = "Show how far an experiment has come",
          .operands = {directory_operand()},
          .options = {json_option()},
          .run = show_status};
}

}  // namespace tunewright::cli
