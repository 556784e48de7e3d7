#include "import/import.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "tunewright/error.h"

namespace tunewright::cli {

namespace {

int import_results(const Arguments& arguments) {
  const std::optional<std::string> directory = arguments.text("--dir");
  if (!directory) {
    throw InvalidArgument("--dir is missing: it names the new experiment's directory");
  }
  const ImportSummary summary = import_experiment(arguments.text("SOURCE").value(), *directory,
                                                  {.metrics = arguments.all("--metric"),
                                                   .modes = arguments.all("--mode"),
                                                   .study = arguments.text("--study").value_or(""),
                                                   .params = arguments.all("--param")});
  print(fmt::format("Imported {} trial{} from {} into {}.\n", summary.trials,
                    summary.trials == 1 ? "" : "s", summary.tool, printable(*directory)));
  for (const std::string& note : summary.notes) {
    print(printable(note) + "\n");
  }
  return kSuccess;
}

}  // namespace

Subcommand import_subcommand() {
  return {.name = "import",
          .summary = "Make an experiment of another tool's results",
          .operands = {{"SOURCE",
                        "Ray Tune's directory, Optuna's SQLite or journal file, or a CSV file"}},
          .options = {{"--dir", "DIR", "The new experiment's directory"},
                      {"--metric", "NAME", "An objective. It also names an Optuna study's value"},
                      {"--mode", "MODE", "min or max", {"min", "max"}},
                      {"--study", "NAME", "Which study of an Optuna storage"},
                      {"--param", "COLUMN",
                       "A CSV column that is a parameter; by default all but the metrics"}},
          .epilogue = "The source is only read, and nothing in it is unpickled.",
          .run = import_results};
}

}  // namespace tunewright::cli
