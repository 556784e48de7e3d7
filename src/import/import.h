#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tunewright/trial.h"

namespace tunewright {

struct ImportOptions {
  std::vector<std::string> metrics;
  std::vector<std::string> modes;   // one for all the metrics, or one for each
  std::string study;                // of several in an Optuna storage
  std::vector<std::string> params;  // a table's columns that are parameters
};

struct ImportSummary {
  std::string tool;
  TrialId trials = 0;
  std::vector<std::string> notes;
};

// Makes an experiment of what Ray Tune, Optuna or a spreadsheet wrote. It only reads the source.
// Throws InvalidArgument, and then leaves no experiment.
ImportSummary import_experiment(const std::filesystem::path& source,
                                const std::filesystem::path& directory,
                                const ImportOptions& options);

// The bytes of a store that belongs in the directory that Ray Tune wrote.
std::string image_of_ray_experiment(const std::filesystem::path& path);

}  // namespace tunewright
