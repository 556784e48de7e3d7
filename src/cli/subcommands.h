#pragma once

#include <vector>

#include "cli/subcommand.h"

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
Subcommand check_subcommand();
Subcommand doctor_subcommand();
Subcommand ui_subcommand();
Subcommand report_subcommand();
Subcommand completion_subcommand();

// In the order of the help.
std::vector<Subcommand> all_subcommands();

}  // namespace tunewright::cli
