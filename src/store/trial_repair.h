#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "store/row_scan.h"

namespace tunewright {

// What a damaged experiment still holds of one trial.
struct TrialRemains {
  TrialId number = 0;
  std::vector<ScannedFact> facts;
  std::optional<TrackedTrial> finished;  // its row in the table `trials`
  // Used only if neither of those has the plan. Without a directory, the whole trial is lost.
  TrialPlan plan_from_files;
  bool can_run_from_files = false;  // JSON can hold its config exactly
};

struct RepairedTrial {
  // An added fact has the sequence of the fact that it follows.
  std::vector<ScannedFact> facts;
  bool is_changed = false;
  bool is_lost = false;
  std::int64_t results_from_files = 0;
};

// Fills the gaps in a trial's facts from its row and its files in `experiment`. If the fact that
// created it is lost, its substitute follows the fact at `created_after`.
RepairedTrial repair_trial(TrialRemains remains, const std::filesystem::path& experiment,
                           Sequence created_after);

}  // namespace tunewright
