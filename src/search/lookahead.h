#pragma once

#include <cstdint>
#include <map>

#include "tunewright/trial.h"

namespace tunewright {

// Decides how many suggestions to make ahead of demand. Each spares a worker its wait, but knows
// one result fewer than it could, as if the search had one more worker. So there are some only if
// the workers are many, and the searcher is slow beside the trials. Times are in seconds.
class Lookahead {
 public:
  void on_suggested(TrialId trial, double compute_time, double now);
  void on_ended(TrialId trial, double now);
  [[nodiscard]] std::int64_t depth(std::int64_t workers) const;

 private:
  std::map<TrialId, double> suggested_at_;  // of the trials that have not ended
  double slow_suggestion_ = 0;              // the slowest of the recent ones
  double mean_duration_ = 0;                // of the recent trials
  double ended_ = 0;
};

}  // namespace tunewright
