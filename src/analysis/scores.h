#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "analysis/trial_frame.h"

namespace tunewright::analysis {

// Trials with a finite latest value of an objective, by rising row.
struct Scores {
  Objective objective;
  Rows rows;
  std::vector<double> values;

  [[nodiscard]] std::size_t size() const { return values.size(); }
  // Indices of the best `count`, best first. Ties go to the earlier trial.
  [[nodiscard]] std::vector<std::size_t> best(std::size_t count) const;
  // For each trial, the share of the trials that are better.
  [[nodiscard]] std::vector<double> standings() const;
  // About `count` trials that are typical of all, and the `leaders` best.
  [[nodiscard]] Scores sample(std::size_t count, std::size_t leaders = 0) const;
};

// Of every trial that has a value.
Scores scores_of(const TrialFrame& frame, const Objective& objective);
// Of those among them that meet the constraints on results, and so can be the best.
Scores feasible_scores(const TrialFrame& frame, const Objective& objective);
// Of the trials whose value says something of their config: those that ended well, early or not.
Scores settled_scores(const TrialFrame& frame, const Objective& objective);

// The run's objective of this name, or its first if none is given. For another metric, the
// direction is guessed from the name. Nothing if there is no metric at all. Throws InvalidArgument
// for a name that no trial has reported.
std::optional<Objective> choose_objective(const TrialFrame& frame,
                                          const std::optional<std::string>& metric,
                                          std::optional<Mode> mode);

}  // namespace tunewright::analysis
