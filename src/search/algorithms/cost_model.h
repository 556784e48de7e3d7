#pragma once

#include "search/algorithms/history.h"
#include "search/algorithms/preferences.h"

namespace tunewright {

// If time or cost is limited, divides the acquisition by a power of the predicted cost. The power
// falls to 0 as the budget is spent, so the search starts cheap (Lee et al. 2020). It also keeps
// the search from points that the rest of the budget may not pay for.
void prefer_cheap(Preferences& preferences, const Problem& problem, const Domain& domain,
                  const History& history);

}  // namespace tunewright
