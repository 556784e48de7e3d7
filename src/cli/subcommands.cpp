#include "cli/subcommands.h"

namespace tunewright::cli {

std::vector<Subcommand> all_subcommands() {
  return {
      status_subcommand(), trials_subcommand(), best_subcommand(),   logs_subcommand(),
      export_subcommand(), ui_subcommand(),     report_subcommand(), completion_subcommand(),
  };
}

}  // namespace tunewright::cli
