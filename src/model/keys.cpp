#include "model/keys.h"

#include <algorithm>
#include <array>

namespace tunewright::keys {

bool is_automatic(std::string_view key) {
  constexpr auto kAutomatic = std::to_array<std::string_view>(
      {kIteration, kDone, kTimeThisIter, kTimeTotal, kShouldCheckpoint, kCheckpointName, "config",
       "date", "experiment_id", "experiment_tag", "hostname", "iterations_since_restore", "node_ip",
       "pid", "time_since_restore", "timestamp", "timesteps_since_restore", "trial_id"});
  return std::ranges::find(kAutomatic, key) != kAutomatic.end();
}

}  // namespace tunewright::keys
