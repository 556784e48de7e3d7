#pragma once

#include <array>
#include <optional>

#include "analysis/place.h"

namespace tunewright {

// The files in a trial's directory that hold what it printed.
inline constexpr std::array kLogNames{"output.log", "stdout", "stderr"};

// Adds the logs of one trial, or of all, to the local copy of a remote experiment.
void download_logs(ObjectStore& remote, const Experiment& copy, std::optional<TrialId> only);

}  // namespace tunewright
