#pragma once

#include <functional>
#include <optional>

#include "exec/worker/worker.h"

namespace tunewright {

// Runs the attempt that the worker has been given. It does not throw.
using NativeTrial = std::function<std::optional<Failure>(Worker& worker)>;

// The rest of the life of a program that a local executor has started as its worker program.
// `prepare` is called once in each process that is to run trials, with signals blocked.
[[noreturn]] void serve_trials(const std::function<NativeTrial(const wire::Setup&)>& prepare);

// What the exception that is being handled means for a trial.
Failure current_failure();

}  // namespace tunewright
