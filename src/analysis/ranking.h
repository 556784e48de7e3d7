#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/experiment.h"

// What is best. NaN ranks below every number and is never the answer; ties go to the earlier one.
// A trial that does not meet the experiment's constraints on results takes no part.
namespace tunewright {

// Which of a trial's values of a metric stands for the trial.
enum class Scope : std::uint8_t { kLast, kBest, kMean, kMeanOfLast5, kMeanOfLast10 };

// Takes "last", "all", "avg", "last-5-avg" or "last-10-avg"; throws InvalidArgument otherwise.
Scope parse_scope(std::string_view text);

// `values` must not be empty.
double value_in_scope(std::span<const double> values, Scope scope, Mode mode);
// For each numeric flat key: its "min", "max", "avg", "last", "last-5-avg" and "last-10-avg".
Map metric_analysis(std::span<const Step> steps);

struct Ranking {
  Objective objective;
  Scope scope = Scope::kLast;
  bool finite_only = true;  // passes over infinite values too
};

std::vector<TrialId> all_trials(const Experiment& experiment);

// Nothing if none of the candidates has a value. Failed and unfinished trials compete.
std::optional<TrialId> best_trial(const Experiment& experiment, std::span<const TrialId> candidates,
                                  const Ranking& ranking);

// Each gives an index.
std::optional<std::size_t> best_value(std::span<const std::optional<double>> values, Mode mode);
std::optional<std::size_t> best_step(std::span<const Step> steps, const Objective& objective);

// The best result that any candidate ever reported, with the checkpoint saved at that very step.
struct BestStep {
  TrialId trial = 0;
  Step step;
  std::optional<CheckpointRef> checkpoint;
};
std::optional<BestStep> best_step(const Experiment& experiment, std::span<const TrialId> candidates,
                                  const Objective& objective);

// The candidates whose latest values no other's beat, in the order given. Only completed trials
// count: not those that failed, were pruned or were cut short, nor those with NaN or a gap.
std::vector<TrialId> pareto_front(const Experiment& experiment, std::span<const TrialId> candidates,
                                  std::span<const Objective> objectives);

}  // namespace tunewright
