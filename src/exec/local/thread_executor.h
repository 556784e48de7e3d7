#pragma once

#include <memory>

#include "exec/local/local_executor.h"
#include "exec/worker/native_worker.h"

namespace tunewright {

// Runs each attempt on a thread of this process. A thread cannot be ended from outside, so a trial
// receives a Stop only at its next report, time limits are not enforced and output is not captured.
std::unique_ptr<Executor> make_thread_executor(const WorkerOptions& options, NativeTrial run);

}  // namespace tunewright
