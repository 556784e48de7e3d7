#include "analysis/importance.h"

#include <algorithm>
#include <cmath>

#include "analysis/forest.h"
#include "analysis/statistics.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxTrials = 1500;
constexpr std::size_t kTrees = 48;
constexpr std::size_t kPredictions = 12'000;
constexpr std::size_t kMinDraws = 256;

double explained_by(const Forest& forest, std::span<const double> targets) {
  const std::vector<double> predicted = forest.held_out();
  std::vector<double> squares;
  for (std::size_t trial = 0; trial < targets.size(); ++trial) {
    squares.push_back(std::pow(targets[trial] - predicted[trial], 2));
  }
  return std::max(0.0, 1 - (mean(squares) / variance(targets)));
}

// The variance that each axis causes, in all and alone: Saltelli et al. 2010, table 2, (f) and (b).
std::vector<Importance::Share> effects_in(const Forest& forest, double centre) {
  std::vector<Importance::Share> effects(forest.dimensions());
  const std::size_t draws = std::max(kMinDraws, kPredictions / (effects.size() + 2));
  Rng rng;
  for (std::size_t draw = 0; draw < draws; ++draw) {
    std::vector<double> point = forest.draw(rng);
    const std::vector<double> other = forest.draw(rng);
    const double at_point = forest.predict(point);
    const double at_other = forest.predict(other) - centre;
    for (std::size_t axis = 0; axis < effects.size(); ++axis) {
      const double own = std::exchange(point[axis], other[axis]);
      const double change = forest.predict(point) - at_point;
      point[axis] = own;
      effects[axis].total += change * change / 2;
      effects[axis].alone += at_other * change;
    }
  }
  return effects;
}

}  // namespace

std::optional<Importance> importance_of(std::span<const Axis> axes,
                                        std::span<const double> values) {
  if (values.size() < kMinForImportance || axes.empty()) {
    return std::nullopt;
  }
  // A few diverged trials would otherwise be all the variation that there is.
  const std::vector<double> targets = without_outliers(values);
  if (targets.empty()) {
    return std::nullopt;
  }
  const Forest forest(axes, targets, kTrees);
  Importance importance{effects_in(forest, mean(targets)), explained_by(forest, targets),
                        values.size()};
  double sum = 0;
  for (const Importance::Share& share : importance.shares) {
    sum += share.total;
  }
  if (sum <= 0) {
    return std::nullopt;
  }
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    Importance::Share& share = importance.shares[axis];
    share = {axes[axis].name, share.total / sum, std::clamp(share.alone, 0.0, share.total) / sum};
  }
  std::ranges::stable_sort(importance.shares, std::greater(), &Importance::Share::total);
  return importance;
}

std::optional<Importance> importance_of(const TrialFrame& frame, const Scores& scores) {
  const Scores sample = scores.sample(kMaxTrials);
  return importance_of(axes_of(frame, sample.rows), sample.values);
}

}  // namespace tunewright::analysis
