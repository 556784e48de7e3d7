#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tunewright/value.h"

namespace tunewright::cli {

// What a W&B agent does for the program that it runs.

// The arguments that a macro such as ${args} stands for. Nothing for any other word.
std::optional<std::vector<std::string>> expand_wandb_macro(const std::string& word,
                                                           const Map& config,
                                                           const std::string& trial_directory);

// Writes the config's files and the stand-in module into the trial's directory, and sets the
// variables that lead to them.
void prepare_wandb_run(const std::string& metric, const Map& config,
                       const std::string& trial_directory,
                       std::map<std::string, std::string>& variables);

}  // namespace tunewright::cli
