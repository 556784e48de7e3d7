#pragma once

#include <string>

#include "engine/settings.h"
#include "search/source.h"

namespace tunewright {

// "1f2e3_00007", or eight hex digits if the source is adaptive. Unique within a run.
std::string trial_id(const Settings& settings, TrialId number, bool is_adaptive);

// Gives a proposal its id, name, tag and directory. The directory is short and portable.
TrialPlan plan_trial(const Settings& settings, TrialId number, bool is_adaptive, Proposal proposal,
                     double now);

}  // namespace tunewright
