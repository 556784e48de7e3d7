#pragma once

#include <functional>
#include <optional>

#include "exec/worker/worker.h"

namespace tunewright {

// Runs the attempt that the worker has been given. It does not throw.
using NativeTrial = std::function<std::optional<Failure>(Worker& worker)>;

// The main loop of a C++ worker program that a local executor has started.
// `prepare` is called once in each process that is to run trials, with signals blocked.
[[noreturn]] void serve_trials(const std::function<NativeTrial(const wire::Setup&)>& prepare);

// Converts the exception that is being handled into a trial's failure.
Failure current_failure();

}  // namespace tunewright
