#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/ranking.h"
#include "analysis/winner.h"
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

void print_best(const TrialResult& trial, const Ranked& ranked, const std::string& metric) {
  const auto line = [](std::string_view key, const Value& value) {
    print(printable(fmt::format("  {} = {}", key, to_text(value))) + "\n");
  };
  print(
      fmt::format("{} ({}, {})\n", printable(trial.name), to_string(trial.status), trial.outcome));
  if (!trial.error.empty()) {
    print(fmt::format("Error\n  {}\n", printable(trial.error)));
  }
  if (ranked.repeats > 1) {
    print(fmt::format("Ranked by{}\n", caveat_of(ranked)));
    line(metric, ranked.value);
  }
  print("Config\n");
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
  const Experiment& experiment = *opened.experiment;
  const Objective order = chosen_objective(arguments, experiment.objectives());
  std::map<TrialId, std::size_t> places;
  for (const Ranked& ranked :
       rank_trials(experiment, all_trials(experiment), {order}, experiment.size())) {
    places.emplace(ranked.trial, places.size());
  }
  std::vector<TrialId> front;
  for (const TrialResult& trial : opened.results.pareto_front()) {
    front.push_back(trial.number);
    places.emplace(trial.number, places.size());
  }
  std::ranges::sort(front, {}, [&](TrialId trial) { return places.at(trial); });
  print_trials(opened, front, arguments);
  if (front.empty()) {
    print_aside("The front is empty: no completed, feasible trial has finite objectives.\n");
  } else if (RankingRules::of(experiment.definition(), {}).repeat > 1) {
    print_aside("Configs are on the front by their means. Each is shown by its best repeat.\n");
  }
}

int show_best(const Arguments& arguments) {
  const Opened opened(arguments);
  if (arguments.has("--pareto")) {
    print_front(opened, arguments);
    return kSuccess;
  }
  const std::vector<Objective> own = opened.results.objectives();
  const Objective objective = chosen_objective(arguments, own);
  const Ranked ranked = require_best(*opened.experiment, objective);
  const TrialResult best = opened.results.trial(ranked.trial);
  const std::optional<Recommendation> recommendation =
      own == std::vector{objective} ? notable_recommendation(*opened.experiment) : std::nullopt;
  if (arguments.has("--json")) {
    Map described = to_map(best, ranked);
    described.set("recommendation", describe_recommendation(recommendation));
    print_json(described);
  } else {
    print_best(best, ranked, objective.metric);
    if (recommendation) {
      print(fmt::format("Expect\n  {}\n", printable(recommendation->summary)));
    }
  }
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
                      run_option(),
                      json_option()},
          .run = show_best};
}

}  // namespace tunewright::cli
