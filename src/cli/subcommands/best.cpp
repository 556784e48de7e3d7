#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/values.h"
#include "cli/reading.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "model/keys.h"

namespace tunewright::cli {
namespace {

Objective chosen_objective(const Arguments& arguments, const std::vector<Objective>& own) {
  const std::optional<std::string> metric = arguments.text("--metric");
  const std::optional<std::string> mode = arguments.text("--mode");
  if (!metric && own.empty()) {
    throw InvalidArgument("the experiment has no objective: give --metric and --mode");
  }
  const auto known = metric ? std::ranges::find(own, *metric, &Objective::metric) : own.begin();
  if (known == own.end() && !mode) {
    throw InvalidArgument(
        fmt::format("'{}' is not an objective of the experiment: give --mode too", *metric));
  }
  return {metric ? *metric : known->metric, mode ? parse_mode(*mode) : known->mode};
}

void print_trial(const TrialResult& trial) {
  const auto line = [](std::string_view key, const Value& value) {
    print(printable(fmt::format("  {} = {}", key, to_text(value))) + "\n");
  };
  print(fmt::format("{} ({})\nConfig\n", printable(trial.name), to_string(trial.status)));
  for_each_flat(trial.config, line);
  print("Metrics\n");
  for_each_flat(trial.metrics, [&](std::string_view key, const Value& value) {
    if (!keys::is_automatic(key) || key == keys::kIteration) {
      line(key, value);
    }
  });
  if (!trial.checkpoint.empty()) {
    print(fmt::format("Checkpoint\n  {}\n", printable(trial.checkpoint)));
  }
}

void print_front(const Opened& opened, const Arguments& arguments) {
  const Results& results = opened.results;
  std::vector<TrialResult> front = results.pareto_front();
  const Objective order = chosen_objective(arguments, results.objectives());
  std::ranges::stable_sort(front, is_better, [&](const TrialResult& trial) {
    return score_of(trial.metrics.number(order.metric).value_or(NAN), order.mode);
  });
  std::vector<TrialId> numbers(front.size());
  std::ranges::transform(front, numbers.begin(), &TrialResult::number);
  print_trials(opened, numbers, arguments);
}

int show_best(const Arguments& arguments) {
  const Opened opened(arguments);
  if (arguments.has("--pareto")) {
    print_front(opened, arguments);
    return kSuccess;
  }
  const std::vector<Objective> own = opened.results.objectives();
  const Objective objective = chosen_objective(arguments, own);
  const TrialResult best = opened.results.best(objective);
  arguments.has("--json") ? print_json(to_map(best)) : print_trial(best);
  if (own.size() > 1 && !arguments.has("--metric")) {
    print_aside(fmt::format("This is the best in '{}' alone; --pareto lists the trade-offs.\n",
                            printable(objective.metric)));
  }
  return kSuccess;
}

}  // namespace

Subcommand best_subcommand() {
  return {.name = "best",
          .summary = "Show the best trial, or the Pareto front",
          .operands = {directory_operand()},
          .options = {{"--metric", "NAME", "Rank by this, rather than by the first objective"},
                      {"--mode", "min|max", "Which way is better", {"min", "max"}},
                      {"--pareto", "", "List the trials that no other beats in every objective"},
                      json_option()},
          .run = show_best};
}

}  // namespace tunewright::cli
