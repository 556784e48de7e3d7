#pragma once

#include <cstdint>
#include <string>

#include "tunewright/trial.h"

namespace tunewright {

// As "1f2e3_00007", or as eight hexadecimal digits where the searcher is adaptive.
std::string make_trial_id(std::uint64_t run_id, TrialId number, bool is_adaptive);

}  // namespace tunewright
