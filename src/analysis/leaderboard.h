#pragma once

#include <cstddef>
#include <optional>

#include "analysis/trial_frame.h"

namespace tunewright::analysis {

// The best `count` trials as a table of text, filled up with trials that have no value:
//   metrics, parameters   the names of the columns
//   rows                  each with `number`, `id`, `outcome`, `error` and a text per column in
//   `cells` counts                how many trials have each outcome, by its name
Map leaderboard(const TrialFrame& frame, const std::optional<Objective>& objective,
                std::size_t count);

}  // namespace tunewright::analysis
