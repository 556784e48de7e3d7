#pragma once

#include <memory>
#include <string>

#include "exec/executor.h"

namespace tunewright {

// Lets any executor run trials of several workers, by giving it each worker as a trial of its own.
//
// Rank 0 stands for the trial, in its directory; rank r runs in the folder rank_<r> of that. The
// trial ends when all have ended, and one failure kills the rest. Another rank that reports is
// given the answer that rank 0 got to its report of the same number. `experiment` is the directory
// in which the folders are made, or empty.
std::shared_ptr<Executor> with_groups(std::shared_ptr<Executor> executor, std::string experiment);

}  // namespace tunewright
