#pragma once

#include <string>
#include <vector>

#include "driver/checks/findings.h"
#include "driver/named_source.h"
#include "model/record.h"
#include "tunewright/value.h"

namespace tunewright {

// Checks the space and the searcher of an experiment's stored definition.
void check_search(const Map& definition, Findings& findings);

// Reads the experiments of the warm start, and warns if the searcher can use none of their trials.
void check_warm_start(const SearchOptions& search, const std::vector<Objective>& objectives,
                      Findings& findings);

}  // namespace tunewright
