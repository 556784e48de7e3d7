#pragma once

#include <string>

#include "analysis/outcome.h"
#include "model/record.h"
#include "tunewright/results.h"

namespace tunewright {

// A trial as the C++ API shows it. `root` is the experiment's absolute path, or its URI.
TrialResult to_trial_result(const Trial& trial, TrialOutcome outcome, const std::string& root);

}  // namespace tunewright
