#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/subcommand.h"

namespace tunewright::cli {

// Runs the subcommand that the words name, or prints the help or the version that they ask for.
// Throws InvalidArgument if they are malformed. `words` leaves out the program's name.
int dispatch(std::span<const Subcommand> subcommands, std::vector<std::string> words);

}  // namespace tunewright::cli
