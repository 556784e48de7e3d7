#pragma once

#include <memory>
#include <string_view>

#include "tunewright/scheduler.h"

namespace tunewright {

// Builds a built-in scheduler: "auto", "fifo", "asha", "promotion_asha", "racing",
// "median_stopping_rule", "hyperband", "hb_bohb", "pbt", "pb2" or "pbt_replay", with the options of
// the Python class. A domain among them is given as Space::describe(). With Scheduler::describe()
// as the options it gives the same scheduler anew, unless that one holds functions. Throws
// InvalidArgument for an unknown name or a bad option.
std::unique_ptr<Scheduler> make_scheduler(std::string_view name, const Map& options = {});

// Builds a stopper from its "name" and options:
//   maximum_iteration    max_iter
//   timeout              timeout (seconds)
//   trial_plateau        those of Python's TrialPlateauStopper
//   experiment_plateau   those of Python's ExperimentPlateauStopper
//   no_improvement       those of Python's NoImprovementStopper
//   combined             stoppers (a list of descriptions)
//   noop
std::unique_ptr<Stopper> make_stopper(const Map& description);

}  // namespace tunewright
