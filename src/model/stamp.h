#pragma once

#include <cstdint>
#include <string>

#include "tunewright/value.h"

namespace tunewright {

// The running totals of a trial, which a checkpoint carries across restarts.
struct Counters {
  std::int64_t iteration = 0;
  double time_total_s = 0;
  Value timesteps_total;  // null until used
  Value episodes_total;   // null until used

  bool operator==(const Counters&) const = default;
};

// The totals that a stamped result shows.
Counters counters_of(const Map& result);

// Adds the automatic keys to the results of one start of a trial. Does no I/O.
struct Stamper {
  Counters totals;
  Counters since_restore;
  std::string trial_id;
  std::int64_t pid = 0;
  std::string hostname;
  std::string node_ip;

  // Advances the counters by one result that took `seconds` and came at `unix_time`. The user's
  // own training_iteration, done, time_this_iter_s and totals are kept.
  void stamp(Map& result, double seconds, std::int64_t unix_time);
};

// Local time as 2026-01-31_23-59-59.
std::string format_date(std::int64_t unix_time);

}  // namespace tunewright
