#pragma once

#include <memory>
#include <string>

#include "driver/spec.h"
#include "exec/executor.h"

// From a valid spec to the executor that runs its trials.
namespace tunewright {

class Mirror;

// What this machine offers to trials: what is detected, unless the spec says otherwise. Throws
// InvalidOption for GPUs that CUDA_VISIBLE_DEVICES hides.
Machine offered_machine(const ExperimentSpec& spec);

// Where trials run, for the console: "2 CPUs (from CPU affinity)" or "Slurm". `spec.machine` is
// set.
std::string describe_capacity(const ExperimentSpec& spec);

// `spec.machine` is set, and `spec.directory` is the local, absolute one.
std::unique_ptr<Executor> make_executor(const ExperimentSpec& spec,
                                        const std::shared_ptr<Mirror>& mirror);

}  // namespace tunewright
