#pragma once

#include <vector>

#include "driver/checks/findings.h"
#include "model/record.h"
#include "tunewright/value.h"

namespace tunewright {

// Checks the scheduler of an experiment's stored definition.
void check_scheduler(const Map& definition, Findings& findings);

// Checks the result of Stopper::describe.
void check_stopper(const Map& stopper, const std::vector<Objective>& objectives,
                   Findings& findings);

}  // namespace tunewright
