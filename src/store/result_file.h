#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/record.h"

// Reads trials' result.json files back, to compare them with the journal or to stand in for it.
namespace tunewright {

inline constexpr const char* kResultFileName = "result.json";

// Equal for the line and the fact of one report, and different for any two reports of a trial.
std::string identity_of(const Map& result);

// The results in a trial's directory, with their configs. Lines that are damaged, repeated or of
// another trial are left out: user code may write to the same file.
std::vector<Map> read_results(const std::filesystem::path& directory, const std::string& trial_id);

// How many lines the trial's result.json has, which is far cheaper to learn than its results.
std::int64_t count_result_lines(const std::filesystem::path& directory);

// Renames a trial's result.json and progress.csv, so that writing them again loses nothing.
void set_logs_aside(const std::filesystem::path& directory);

// The names of the folders in an experiment's directory, except hidden ones.
std::set<std::string> subdirectories_of(const std::filesystem::path& experiment);

struct TrialDirectory {
  std::string name;
  std::string trial_id;
  Map config;  // of its first result
};
// Those of the named folders that hold results of the run with this id, by trial number. The search
// starts at `first`, and goes on beyond `at_least` until many trials in a row have no folder.
std::map<TrialId, TrialDirectory> find_trial_directories(const std::filesystem::path& experiment,
                                                         const std::set<std::string>& names,
                                                         std::uint64_t run_id, TrialId first,
                                                         TrialId at_least = 0);

}  // namespace tunewright
