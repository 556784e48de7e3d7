#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/runs.h"
#include "analysis/trial_frame.h"

namespace tunewright::ui {

// If no trial has reported `metric`, which may come from an old bookmark, the first one is used.
std::optional<Objective> shown_objective(const analysis::TrialFrame& frame,
                                         const std::optional<std::string>& metric);

// What the page shows of an experiment as a whole:
//   name, state, notices   each notice has a `level` and a `text`
//   run, stamp             the first changes when the run is replaced, the second with any change
//   objective, metrics     `metric` and `mode`, or null; and the names to choose from
//   views                  those that apply
//   best, leaderboard, trials, total_trials, elapsed, settings, limits, end_cause, outlook,
//   requests
Map summary_of(const analysis::TrialFrame& frame, const std::optional<std::string>& metric);
// Only `name`, `state`, `stamp` and `notices`.
Map damaged_summary(std::string_view name, std::string_view cause);

}  // namespace tunewright::ui
