#pragma once

#include <filesystem>
#include <string>

#include "tunewright/value.h"

namespace tunewright::ui {

// For each of a trial's logs that is not empty: its `name`, the `text` at its end as a terminal
// would have left it, and whether that `is_cut`. It reads only regular files in the trial's own
// directory and follows no link, since a trial can put anything there.
List log_tails(const std::filesystem::path& experiment, const std::string& trial_directory);

}  // namespace tunewright::ui
