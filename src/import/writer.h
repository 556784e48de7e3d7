#pragma once

#include <filesystem>
#include <optional>

#include "import/past.h"

namespace tunewright {

// Makes a store in `draft`, for an experiment that is to be read in `directory`.
// Gives the number of the best trial, if there is one.
std::optional<TrialId> write_experiment(const PastExperiment& past,
                                        const std::filesystem::path& directory,
                                        const std::filesystem::path& draft);

}  // namespace tunewright
