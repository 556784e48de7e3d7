#pragma once

#include <optional>
#include <string>

#include "analysis/trial_frame.h"
#include "model/improvement.h"

namespace tunewright::analysis {

// Applies model/improvement.h to the trials that have ended. Nothing unless has_outlook holds.
std::optional<ImprovementTracker> track_improvement(const TrialFrame& frame);
// Whether more trials are likely to help, or empty.
std::string outlook_of(const TrialFrame& frame);

}  // namespace tunewright::analysis
