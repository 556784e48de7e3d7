#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "model/keys.h"

namespace tunewright {

// What a run may spend besides its samples, and has spent. The controller keeps it up to date.
struct Budget {
  std::optional<double> seconds;
  std::optional<double> cost;
  std::string cost_key;  // under which a trial reports what it has cost so far
  // How many trials the caller means to run in all, where no number of samples says so.
  std::optional<std::int64_t> planned_trials;

  double spent_seconds = 0;
  double spent_cost = 0;
  double workers = 1;  // the trials that are running, with the one that is being proposed

  [[nodiscard]] bool is_limited() const { return seconds || cost; }
  [[nodiscard]] bool is_out_of_cost() const { return cost && spent_cost >= *cost; }
  // The result key by which a search learns what configs cost. Empty if nothing is limited.
  [[nodiscard]] std::string learnt_key() const {
    return cost ? cost_key : seconds ? std::string(keys::kTimeTotal) : "";
  }
  [[nodiscard]] double spent_share() const {
    const auto share = [](double spent, const std::optional<double>& limit) {
      return !limit ? 0 : spent >= *limit ? 1 : spent / *limit;
    };
    return std::max(share(spent_seconds, seconds), share(spent_cost, cost));
  }
};

}  // namespace tunewright
