#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/advice.h"
#include "analysis/trial_frame.h"

// The statistical tests behind each kind of advice. `rows`, in rising order, are trials that have
// ended.
namespace tunewright::analysis {

// The highest false-alarm rate that a test may have, over all parameters together.
inline constexpr double kSignificance = 0.01;

std::vector<Advice> check_edges(const TrialFrame& frame, const Rows& rows,
                                const Objective& objective);
std::optional<std::string> check_failures(const TrialFrame& frame, const Rows& rows,
                                          std::span<const Objective> objectives);
std::optional<std::string> check_grace_period(const TrialFrame& frame, const Rows& rows);

}  // namespace tunewright::analysis
