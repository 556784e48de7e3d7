#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "analysis/place.h"
#include "cli/subcommand.h"
#include "model/ranking.h"
#include "tunewright/results.h"

// What the subcommands that read an experiment share.
namespace tunewright::cli {

// The run that the operand DIR and --run name.
struct Opened {
  // If they leave a choice, the runs are listed on standard error.
  explicit Opened(const Arguments& arguments);
  explicit Opened(OpenedPlace place);

  std::shared_ptr<ObjectStore> remote;  // null for a local one
  std::shared_ptr<Experiment> experiment;
  Results results;
};

// The operand DIR, or with --run the path that stands for that run alone.
std::filesystem::path selected_path(const Arguments& arguments);

// A trial as --json shows it.
Map to_map(const TrialResult& trial);
// With the `value` by which it ranks, and the number of `repeats` whose mean that is.
Map to_map(const TrialResult& trial, const Ranked& ranked);

// As JSON or as a table, as the arguments ask.
void print_trials(const Opened& opened, std::span<const TrialId> trials,
                  const Arguments& arguments);

// Null if there is none.
Value describe_recommendation(const std::optional<Recommendation>& found);

}  // namespace tunewright::cli
