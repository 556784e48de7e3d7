#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "store/journal.h"

namespace tunewright {

struct IntegrityFindings {
  std::vector<std::string> problems;  // each names a file and what is wrong with it
  std::vector<std::string> notes;     // what could not be checked
  std::int64_t trials = 0;            // in the stores that could be read
};

enum class CheckScope : bool { kStoreOnly, kWithTrialFiles };

// Reads all that an experiment stores, in all its runs or in one, and changes nothing. Throws
// StorageError if there is no experiment, or one of a newer format.
IntegrityFindings check_experiment(const std::filesystem::path& directory, CheckScope scope,
                                   std::optional<std::int64_t> only_run = {});

// The part of that check which concerns one run's store and its checkpoints.
bool is_intact_run(const std::filesystem::path& store);

// The trial's result.json exists, and lacks a result of the journal or has another value for one.
bool has_damaged_results(const Journal& journal, const TrackedTrial& tracked);

// Visits every trial, finished or not.
void for_each_trial(const Journal& journal, const std::function<void(const TrackedTrial&)>& visit);

}  // namespace tunewright
