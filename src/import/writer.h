#pragma once

#include <filesystem>

#include "import/past.h"

namespace tunewright {

// Makes a store in `draft`, for an experiment that is to be read in `directory`.
void write_experiment(const PastExperiment& past, const std::filesystem::path& directory,
                      const std::filesystem::path& draft);

}  // namespace tunewright
