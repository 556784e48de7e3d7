#pragma once

#include <memory>
#include <string_view>

#include "tunewright/scheduler.h"

namespace tunewright {

// Builds a scheduler by name, in any case. With describe() as the options it gives the same
// scheduler anew, unless that one holds functions. Throws InvalidArgument for an unknown name or
// a bad option.
std::unique_ptr<Scheduler> make_scheduler(std::string_view name, const Map& options = {});

// Builds a stopper from its "name" and options:
//   maximum_iteration    max_iter
//   timeout              timeout (seconds)
//   trial_plateau        those of TrialPlateauStopper::Options
//   experiment_plateau   those of ExperimentPlateauStopper::Options
//   combined             stoppers (a list of descriptions)
//   noop
std::unique_ptr<Stopper> make_stopper(const Map& description);

}  // namespace tunewright
