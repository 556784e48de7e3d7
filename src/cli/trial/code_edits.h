#pragma once

#include <string>
#include <vector>

#include "tunewright/value.h"

// Each trial reads the command's program and scripts anew, so an edit reaches the later ones.
namespace tunewright::cli {

// For the driver: the time, and the present state of the program and of the arguments that name
// source files.
Value snapshot_code(const std::vector<std::string>& command);

// For a worker: a warning for each of those files that has been edited since.
std::vector<std::string> describe_code_edits(const Value& snapshot);

}  // namespace tunewright::cli
