#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/experiment.h"
#include "model/ranking.h"

// Applies model/ranking.h, which defines what is best, to a stored experiment.
namespace tunewright {

// Which of a trial's values of a metric stands for the trial.
enum class Scope : std::uint8_t { kLast, kBest, kMean, kMeanOfLast5, kMeanOfLast10 };

// Takes "last", "all", "avg", "last-5-avg" or "last-10-avg"; throws InvalidArgument otherwise.
Scope parse_scope(std::string_view text);

// `values` must not be empty.
double value_in_scope(std::span<const double> values, Scope scope, Mode mode);
// For each numeric flat key: its "min", "max", "avg", "last", "last-5-avg" and "last-10-avg".
Map metric_analysis(const Experiment& experiment, TrialId trial);

struct Ranking {
  Objective objective;
  Scope scope = Scope::kLast;
  bool finite_only = true;  // passes over infinite values too
};

std::vector<TrialId> all_trials(const Experiment& experiment);

// One for each of the trials. Leaves is_completed to the caller.
std::vector<Candidate> candidates_of(const Experiment& experiment, std::span<const TrialId> trials,
                                     const RankingRules& rules, Scope scope = Scope::kLast);

// The best `count` of the trials, best first.
std::vector<Ranked> rank_trials(const Experiment& experiment, std::span<const TrialId> trials,
                                const Ranking& ranking, std::size_t count);
std::optional<TrialId> best_trial(const Experiment& experiment, std::span<const TrialId> trials,
                                  const Ranking& ranking);

// Throws Error, which says why, if no trial is ranked.
Ranked require_best(const Experiment& experiment, const Objective& objective);

// What must be said wherever a trial is called best, such as " (failed)" or " (mean of 3 repeats)".
std::string caveat_of(const Ranked& ranked);

// These compare the results of one trial. NaN never wins, infinities count as
// numbers, and ties go to the earlier result.
std::optional<std::size_t> best_value(std::span<const std::optional<double>> values, Mode mode);
std::optional<Step> best_step_of(const Experiment& experiment, TrialId trial,
                                 const Objective& objective);

// The best result that any of the trials ever reported, with the checkpoint saved at that very
// step.
struct BestStep {
  TrialId trial = 0;
  Step step;
  std::optional<CheckpointRef> checkpoint;
};
std::optional<BestStep> best_step(const Experiment& experiment, std::span<const TrialId> trials,
                                  const Objective& objective);

// By the trials' latest values; in the order of their numbers.
std::vector<TrialId> pareto_front(const Experiment& experiment, std::span<const TrialId> trials,
                                  std::span<const Objective> objectives);

}  // namespace tunewright
