#include "cli/subcommands.h"

namespace tunewright::cli {

std::vector<Subcommand> all_subcommands() {
  std::vector<Subcommand> all{
      run_subcommand(),    resume_subcommand(), status_subcommand(),     trials_subcommand(),
      best_subcommand(),   logs_subcommand(),   export_subcommand(),     import_subcommand(),
      ui_subcommand(),     report_subcommand(), simulate_subcommand(),   check_subcommand(),
      doctor_subcommand(), schema_subcommand(), completion_subcommand(),
  };
  const std::vector<Subcommand> steering = steering_subcommands();
  all.insert(all.begin() + 2, steering.begin(), steering.end());
  return all;
}

}  // namespace tunewright::cli
