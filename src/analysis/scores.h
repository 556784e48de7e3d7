#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/trial_frame.h"

namespace tunewright::analysis {

// A finite value of an objective for each of some trials, by rising row.
struct Scores {
  Objective objective;
  Rows rows;
  std::vector<double> values;
  std::string label;                    // what the values are: "loss", or "mean loss at epoch 9"
  std::optional<std::size_t> best_row;  // of the trial to mark as best

  [[nodiscard]] std::size_t size() const { return values.size(); }
  // The index of `best_row`, if that is among the rows.
  [[nodiscard]] std::optional<std::size_t> best_index() const;
  // The indices of the `count` best values, best first. This orders marks and statistics; it knows
  // nothing of constraints or repeats, so TrialFrame::ranking decides which trial is best.
  [[nodiscard]] std::vector<std::size_t> top(std::size_t count) const;
  // For each trial, the share of the trials that are better.
  [[nodiscard]] std::vector<double> standings() const;
  // The trials whose index `keeps` accepts.
  [[nodiscard]] Scores filter(const std::function<bool(std::size_t index)>& keeps) const;
  // A sample of about `count` trials, with the best one and the `leaders` top ones.
  [[nodiscard]] Scores sample(std::size_t count, std::size_t leaders = 0) const;
};

// The latest value of every trial that has a finite one.
Scores scores_of(const TrialFrame& frame, const Objective& objective);

// The run's objective of this name, or its first if none is given. For another metric, the
// direction is guessed from the name. Nothing if there is no metric at all. Throws InvalidArgument
// for a name that no trial has reported.
std::optional<Objective> choose_objective(const TrialFrame& frame,
                                          const std::optional<std::string>& metric,
                                          std::optional<Mode> mode);

}  // namespace tunewright::analysis
