#pragma once

#include "analysis/trial_frame.h"

// Trials as the page shows them. The frame must hold all trials.
namespace tunewright::ui {

// The names of the `parameters` and `metrics`, which only ever grow, the latest `revision`, and the
// `rows` that may have changed since revision `after`. A row is a list: number, id, outcome, error,
// results, seconds, its parameters and its metrics. What JSON cannot hold, such as NaN, is text.
Map trial_rows(const analysis::TrialFrame& frame, Sequence after);

// The numbers of the `trials` that are ranked by the metric, best first.
Map ranked_trials(const analysis::TrialFrame& frame, const std::optional<std::string>& metric);

// One trial's config, last result, curves, checkpoints, failure and the ends of its logs. Throws
// InvalidArgument for a number that no trial has.
Map trial_details(const analysis::TrialFrame& frame, TrialId number);

}  // namespace tunewright::ui
