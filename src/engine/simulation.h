#pragma once

#include <memory>
#include <vector>

#include "engine/run.h"
#include "exec/simulated/simulated_executor.h"

namespace tunewright {

// Options that run the real controller on a virtual clock and keep no files. A null source gives
// settings.num_samples empty configs.
RunOptions simulation(Settings settings, PolicySet policies, SimulatedExecutor::Options workers);

}  // namespace tunewright
