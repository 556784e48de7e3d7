#pragma once

#include <memory>
#include <string>

#include "exec/executor.h"

namespace tunewright {

// Lets any executor run trials of several workers, by giving it each worker as a trial of its own.
//
// Rank 0 reports for the trial and runs in its directory; rank r runs in the subfolder rank_<r>.
// The trial ends when all workers have ended, and one failure kills the rest. The nth report of any
// other rank gets the same answer as rank 0's nth report. `experiment` is the experiment's
// directory; if it is empty, no folders are created.
std::shared_ptr<Executor> with_groups(std::shared_ptr<Executor> executor, std::string experiment);

}  // namespace tunewright
