#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/experiment.h"
#include "store/runs.h"

// The runs in one directory, as readers choose and list them.
namespace tunewright {

inline constexpr std::string_view kRunning = "running";
inline constexpr std::string_view kFinished = "finished";
inline constexpr std::string_view kDamaged = "damaged";

// "running", "finished", "interrupted" or "not started".
std::string_view state_name(const Experiment& experiment);

// The run of this number in the experiment at `path`. Without a number, the run that the path
// stands for: see Experiment. Throws StorageError if there is no experiment, and InvalidArgument if
// it has no such run.
RunFile select_run(const std::filesystem::path& path, std::optional<std::int64_t> number = {});

// Whether the directory holds more than one run. No store is opened.
bool has_several_runs(const std::filesystem::path& directory);

// The numbers of all but the latest, without those whose store is a link. No store is opened.
std::vector<std::int64_t> earlier_runs(const std::filesystem::path& directory);

struct RunOverview {
  std::int64_t number = 0;
  std::string_view state;  // a state_name, or kDamaged
  TrialId trials = 0;
  double created = 0;  // Unix time

  // As "run 1: interrupted, 3 trials, started 2025-01-31_12-00-00".
  [[nodiscard]] std::string text() const;
};

RunOverview overview_of(const RunFile& run);
// By rising number.
std::vector<RunOverview> list_runs(const std::filesystem::path& directory);
// For a reader that was given a directory and no number: which run it shows, how to select another,
// and a line for each. Empty unless `path` is a directory with several runs.
std::string describe_other_runs(const std::filesystem::path& path, std::string_view selector);

}  // namespace tunewright
