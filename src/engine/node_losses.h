#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "engine/trial_table.h"

namespace tunewright {

// Finds the trials that take their nodes down. It counts each trial's lost nodes since it last got
// further than before. A resume starts these counts anew.
class NodeLosses {
 public:
  // From this many on, a trial is a suspect. Suspects are kept apart, so that a culprit's
  // neighbours never reach the limit.
  static constexpr std::int64_t kSuspicious = 3;
  static constexpr std::int64_t kLimit = 5;

  // Returns the trial's count.
  std::int64_t add(TrialId trial);
  void clear(TrialId trial);
  // For a suspect, the nodes on which other suspects run.
  [[nodiscard]] std::set<std::int64_t> nodes_to_avoid(TrialId trial, const TrialTable& table) const;

 private:
  std::map<TrialId, std::int64_t> counts_;
  std::set<TrialId> suspects_;
};

}  // namespace tunewright
