#include <ctime>

#include "cli/driving.h"
#include "cli/spec/document.h"
#include "cli/spec/keys.h"
#include "cli/spec/sweep.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "model/stamp.h"

namespace tunewright::cli {
namespace {

constexpr const char* kRunEpilogue = R"help(Example:
  tunewright run --dir out --metric loss --mode min --samples 50 \
      --param 'lr=loguniform(1e-4,1e-1)' --param 'act=choice(relu,tanh)' \
      -- ./train --lr {lr} --act {act}

The program reports by printing a line such as
  tunewright: {"loss": 0.3}
or through --parse 'loss=loss is (\S+)'. wall_time_s and peak_rss_mb are always measured.

Domains: uniform(a,b) loguniform(a,b) randint(a,b) lograndint(a,b) randn(mean,sd), each also
with a step, as quniform(a,b,q); choice(x,y,...) and grid(x,y,...); flag(), with
{NAME?--flag} in the command. One that exists only sometimes
ends in "if NAME == VALUE" or "if NAME in (VALUE,...)".)help";

int run_experiment(const Arguments& arguments) {
  Item description{.kind = Item::Kind::kMap};
  if (const std::optional<std::string> path = arguments.text("FILE")) {
    description = read_document(*path);
    if (!description.is_map()) {
      throw InvalidArgument(*path + " must hold a map, with keys such as command and params");
    }
    if (is_sweep(description)) {
      description = describe_sweep(description);
    }
  }
  apply_flags(description, arguments);
  if (Fields(description).find("dir") == nullptr) {
    description["dir"].text = "tunewright_" + format_date(std::time(nullptr));
  }
  return drive(description,
               arguments.has("--replace") ? std::optional(IfExists::kSetAside) : std::nullopt);
}

int print_schema(const Arguments& /*arguments*/) {
  print_json(experiment_schema());
  return kSuccess;
}

}  // namespace

Subcommand run_subcommand() {
  std::vector<Option> options = flags_for();
  options.push_back({"--replace", "", "Sets aside an experiment that the directory holds"});
  return {
      .name = "run",
      .summary = "Tune a command",
      .operands = {{"FILE", "An experiment in YAML or JSON, or a W&B sweep, which flags override",
                    false}},
      .options = std::move(options),
      .epilogue = kRunEpilogue,
      .takes_command = true,
      .run = run_experiment};
}

Subcommand schema_subcommand() {
  return {.name = "schema",
          .summary = "Print the JSON Schema of experiment files",
          .run = print_schema};
}

}  // namespace tunewright::cli
