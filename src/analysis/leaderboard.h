#pragma once

#include <cstddef>
#include <optional>

#include "analysis/trial_frame.h"

namespace tunewright::analysis {

// The best `count` trials as a table of text, filled up with trials that are not ranked.
// - `metrics`, `parameters`: the columns' names. Under repeats, the first metric is the mean.
// - `rows`: each has `number`, `id`, `fate` (its outcome), `error` and a text per column in
// `cells`.
// - `counts`: how many trials have each outcome, by its name.
Map leaderboard(const TrialFrame& frame, const std::optional<Objective>& objective,
                std::size_t count);

}  // namespace tunewright::analysis
