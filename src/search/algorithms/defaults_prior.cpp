#include "search/algorithms/defaults_prior.h"

#include <algorithm>
#include <cmath>

namespace tunewright {
namespace {

// The density: a deviation for numbers, and the log odds against another choice.
constexpr double kWidth = 0.25;
constexpr double kOtherChoicePenalty = 1.5;
// Start-up points keep a little closer.
constexpr double kDrawnDeviation = 0.2;
constexpr double kKeptChoices = 0.65;
// The prior is dropped once this share of the trials has beaten the defaults.
constexpr double kOverrulingShare = 0.5;
// After so many trials, their results say more than any default.
constexpr std::size_t kMostGuidedTrials = 100;

}  // namespace

DefaultsPrior::DefaultsPrior(const Domain& domain) {
  const EncodedPoint defaults = domain.defaults();
  for (std::size_t axis = 0; axis < defaults.size(); ++axis) {
    if (!std::isnan(defaults[axis])) {
      axes_.push_back({axis, defaults[axis], domain[axis].choices > 0});
    }
  }
}

double DefaultsPrior::trust(const History& history) const {
  if (empty() || history.outcome_count() > kMostGuidedTrials) {
    return 0;
  }
  const Row* defaults = history.find(0);
  if (defaults == nullptr || !defaults->has_outcome()) {
    return 0.5;
  }
  std::vector<std::size_t> rows = history.with_outcomes();
  history.rank(rows);
  const auto better =
      std::ranges::find(rows, defaults, [&](std::size_t row) { return &history[row]; }) -
      rows.begin();
  const double share = static_cast<double>(better) / static_cast<double>(rows.size());
  return std::max(0.0, 1 - (share / kOverrulingShare));
}

void DefaultsPrior::draw(EncodedPoint& encoded, Rng& rng) const {
  for (const Axis& axis : axes_) {
    if (!axis.is_choice) {
      encoded[axis.index] = axis.centre + (kDrawnDeviation * rng.normal());
    } else if (rng.chance(kKeptChoices)) {
      encoded[axis.index] = axis.centre;
    }
  }
}

double DefaultsPrior::log_density(std::span<const double> input, std::span<double> gradient) const {
  std::ranges::fill(gradient, 0.0);
  double value = 0;
  for (const Axis& axis : axes_) {
    const double gap = input[axis.index] - axis.centre;
    if (axis.is_choice) {
      value -= gap == 0 ? 0 : kOtherChoicePenalty;
      continue;
    }
    const double precision = 1 / (kWidth * kWidth);
    value -= precision * gap * gap / 2;
    if (!gradient.empty()) {
      gradient[axis.index] = -precision * gap;
    }
  }
  return value;
}

}  // namespace tunewright
