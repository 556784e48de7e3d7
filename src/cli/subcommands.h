#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "cli/subcommand.h"
#include "tunewright/value.h"

// Each is in the file of its name under subcommands/.
namespace tunewright::cli {

Subcommand run_subcommand();
Subcommand schema_subcommand();  // with run
Subcommand resume_subcommand();
Subcommand simulate_subcommand();
Subcommand status_subcommand();
Subcommand trials_subcommand();
Subcommand best_subcommand();
Subcommand logs_subcommand();
Subcommand export_subcommand();
Subcommand import_subcommand();
Subcommand check_subcommand();
Subcommand doctor_subcommand();
Subcommand ui_subcommand();
Subcommand report_subcommand();
Subcommand completion_subcommand();
std::vector<Subcommand> steering_subcommands();  // in steer.cpp

// The keys of an experiment file that `set` takes as flags, and what those flags ask for.
inline const std::initializer_list<std::string_view> kSteerableKeys = {
    "params", "samples", "stopper", "time_budget", "max_concurrent"};
Map changes_in(const Arguments& arguments);

// In the order of the help.
std::vector<Subcommand> all_subcommands();

}  // namespace tunewright::cli
