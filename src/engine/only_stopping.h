#pragma once

#include <memory>

#include "tunewright/scheduler.h"

namespace tunewright {

// The scheduler for trials that the caller runs, which can be neither paused nor changed, and can
// be stopped only when they report. Throws InvalidArgument for one that is known to need more. Of
// any other's answers, a pause and the effects on trials are dropped. Null gives first in, first
// out.
std::shared_ptr<Scheduler> only_stopping(std::shared_ptr<Scheduler> scheduler);

}  // namespace tunewright
