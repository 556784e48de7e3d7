#include <fmt/format.h>

#include "cli/reading.h"
#include "cli/spec/experiment.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "driver/progress_table.h"
#include "driver/what_if.h"

namespace tunewright::cli {
namespace {

Map describe_summary(const Recording::Summary& summary, std::int64_t workers,
                     const Results& results) {
  Value best;
  if (summary.best) {
    const TrialResult trial = results.trial(summary.best->trial);
    best = Map{{"number", trial.number},
               {"name", trial.name},
               {"value", summary.best->value},
               {"repeats", summary.best->repeats},
               {"failed", summary.best->has_failed},
               {"config", trial.config}};
  }
  return {{"workers", workers},
          {"time_s", summary.seconds},
          {"worker_time_s", summary.worker_seconds},
          {"results", summary.results},
          {"stopped_early", summary.stopped_early},
          {"out_of_results", summary.out_of_results},
          {"best", std::move(best)}};
}

std::string time_text(double seconds) {
  return seconds < 10 ? fmt::format("{:.3g}s", seconds) : format_duration(seconds);
}

void print_summaries(const Map& recorded, const Map& simulated, const Objective& objective) {
  const auto row = [&](std::string_view label, const auto& cell) {
    print(printable(fmt::format("{:<16}{:<26}{}", label, cell(recorded), cell(simulated))) + "\n");
  };
  const auto field = [](const char* key) {
    return [key](const Map& summary) {
      const Value* value = summary.find_flat(key);
      return value == nullptr ? "none" : format_metrics({{"", *value}}).substr(1);
    };
  };
  row("", [&](const Map& summary) { return &summary == &recorded ? "As recorded" : "Simulated"; });
  row("Workers", field("workers"));
  row("Time", [](const Map& summary) { return time_text(summary["time_s"].as_double()); });
  row("Results", field("results"));
  row("Stopped early", field("stopped_early"));
  row("Best trial", [&](const Map& summary) {
    return field("best/number")(summary) + (summary.number("best/failed") == 1 ? " (failed)" : "");
  });
  const bool has_repeats = recorded.number("best/repeats") > 1;
  row(cut_to_width((has_repeats ? "Mean " : "Best ") + objective.metric, 15), field("best/value"));

  const double before = recorded["time_s"].as_double();
  const double saved = before - simulated["time_s"].as_double();
  print(fmt::format(
      "\nIt would have {} {} ({:.0f}%) and found {}.\n", saved >= 0 ? "saved" : "taken a further",
      time_text(std::abs(saved)), before > 0 ? 100 * std::abs(saved) / before : 0,
      field("best/number")(recorded) == field("best/number")(simulated) ? "the same best trial"
                                                                        : "another best trial"));
  if (const std::int64_t count = simulated["out_of_results"].as_int(); count > 0) {
    print(fmt::format(
        "{} trials would have gone further than they were recorded, so the time is too low.\n",
        count));
  }
}

int simulate_experiment(const Arguments& arguments) {
  if (!arguments.has("--scheduler") && !arguments.has("--workers")) {
    throw InvalidArgument("say what is to differ: --scheduler, --workers or both");
  }
  Item description{.kind = Item::Kind::kMap};
  apply_flags(description, arguments);
  const Fields fields(description);
  const auto scheduler = fields.find("scheduler") != nullptr ? read_scheduler(fields, {}) : nullptr;
  const Opened opened(arguments);
  const Recording recording(*opened.experiment);
  const std::int64_t workers = arguments.integer("--workers", 1).value_or(recording.workers());
  const Map recorded = describe_summary(recording.replay(nullptr, recording.workers()),
                                        recording.workers(), opened.results);
  const Map simulated =
      describe_summary(recording.replay(scheduler, workers), workers, opened.results);
  if (arguments.has("--json")) {
    print_json(Map{{"recorded", recorded},
                   {"simulated", simulated},
                   {"saved_s", recorded["time_s"].as_double() - simulated["time_s"].as_double()}});
  } else {
    print_summaries(recorded, simulated, recording.objective());
  }
  return kSuccess;
}

}  // namespace

Subcommand simulate_subcommand() {
  std::vector<Option> options = flags_for({"scheduler"});
  options.push_back({"--workers", "N", "Trials at once; by default, as many as it had"});
  options.push_back(run_option());
  options.push_back(json_option());
  return {.name = "simulate",
          .summary = "Replay an experiment's curves under another scheduler or worker count",
          .operands = {directory_operand()},
          .options = std::move(options),
          .epilogue =
              "Example:\n  tunewright simulate out --scheduler asha "
              "--scheduler-option max_t=27 --workers 8",
          .run = simulate_experiment};
}

}  // namespace tunewright::cli
