#pragma once

#include <filesystem>

#include "import/import.h"
#include "import/past.h"

namespace tunewright {

// Whether this is a directory that Ray Tune wrote and we did not, or a state file in one.
bool is_ray_experiment(const std::filesystem::path& path);
std::filesystem::path ray_directory_of(const std::filesystem::path& path);

// Each throws InvalidArgument, saying where.
PastExperiment read_ray_experiment(const std::filesystem::path& path);
PastExperiment read_optuna_database(const std::filesystem::path& file,
                                    const ImportOptions& options);
PastExperiment read_optuna_journal(const std::filesystem::path& file, const ImportOptions& options);
PastExperiment read_table_of_runs(const std::filesystem::path& file, const ImportOptions& options);

}  // namespace tunewright
