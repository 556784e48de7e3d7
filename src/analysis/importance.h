#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/axis.h"
#include "analysis/scores.h"

namespace tunewright::analysis {

// How much of the variation in a value each parameter causes: Sobol's indices of a forest that is
// fitted to the trials.
struct Importance {
  struct Share {
    std::string parameter;
    double total = 0;  // the totals add up to 1
    double alone = 0;  // the part of `total` that needs no other parameter
  };

  std::vector<Share> shares;  // greatest first
  double explained = 0;       // the forest's R² on trials that it has not seen
  std::size_t trials = 0;
};

inline constexpr std::size_t kMinForImportance = 8;

// Nothing if there are too few values, or they or the parameters do not vary.
std::optional<Importance> importance_of(std::span<const Axis> axes, std::span<const double> values);
// From a bounded sample of the scores.
std::optional<Importance> importance_of(const TrialFrame& frame, const Scores& scores);

}  // namespace tunewright::analysis
