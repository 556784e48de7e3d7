#include "search/numerics/improvement.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

namespace tunewright {
namespace {

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();
// Below this many deviations the asymptotic series are as exact as erfc, and do not underflow.
constexpr double kFarTail = -25;
constexpr double kLogRootTwoPi = 0.9189385332046727;

double log_density(double z) { return (-z * z / 2) - kLogRootTwoPi; }
double probability(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

// log(phi(z) + z Phi(z)) and its derivative.
std::pair<double, double> log_standard_improvement(double z) {
  if (z > kFarTail) {
    const double below = probability(z);
    const double improvement = std::exp(log_density(z)) + (z * below);
    return {std::log(improvement), below / improvement};
  }
  const double u = 1 / (z * z);
  const double series = 1 + (u * (-3 + (u * (15 - (105 * u)))));
  return {log_density(z) + std::log(u * series),
          -z * (1 + (u * (-1 + (u * (3 - (15 * u)))))) / series};
}

// log Phi(z) and its derivative.
std::pair<double, double> log_standard_probability(double z) {
  if (z > kFarTail) {
    const double below = probability(z);
    return {std::log(below), std::exp(log_density(z)) / below};
  }
  const double u = 1 / (z * z);
  const double series = 1 + (u * (-1 + (u * (3 - (15 * u)))));
  return {log_density(z) + std::log(series / -z), -z / series};
}

// log(exp(upper) - exp(lower))
ValueAndGradient log_difference(const ValueAndGradient& upper, const ValueAndGradient& lower) {
  const double ratio = std::min(std::exp(lower.value - upper.value), 1 - 1e-12);
  return {upper.value + std::log1p(-ratio), (upper.by_mean - (ratio * lower.by_mean)) / (1 - ratio),
          (upper.by_variance - (ratio * lower.by_variance)) / (1 - ratio)};
}

}  // namespace

ValueAndGradient log_expected_improvement(const Prediction& prediction, double level) {
  const double deviation = std::sqrt(prediction.variance);
  const double z = (level - prediction.mean) / deviation;
  const auto [value, slope] = log_standard_improvement(z);
  return {value + std::log(deviation), -slope / deviation,
          (1 - (slope * z)) / (2 * prediction.variance)};
}

ValueAndGradient log_probability_below(const Prediction& prediction, double level) {
  const double deviation = std::sqrt(prediction.variance);
  const double z = (level - prediction.mean) / deviation;
  const auto [value, slope] = log_standard_probability(z);
  return {value, -slope / deviation, -slope * z / (2 * prediction.variance)};
}

ImprovementRegion::ImprovementRegion(std::vector<std::vector<double>> front,
                                     const std::vector<double>& reference) {
  std::erase_if(front, [&](const std::vector<double>& point) {
    return !std::ranges::equal(point, reference, std::less{});
  });
  Cell whole;
  for (std::size_t objective = 0; objective < reference.size(); ++objective) {
    std::vector<double> levels{kMinusInfinity, reference[objective]};
    for (const std::vector<double>& point : front) {
      levels.push_back(point[objective]);
    }
    std::ranges::sort(levels);
    levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
    whole.push_back({0, levels.size() - 1});
    levels_.push_back(std::move(levels));
  }
  cells_ = {whole};
  // In this order, two objectives need only one more cell than there are points.
  std::ranges::sort(front);
  for (const std::vector<double>& point : front) {
    remove_dominated_by(point);
  }
}

void ImprovementRegion::remove_dominated_by(const std::vector<double>& point) {
  std::vector<std::size_t> corner;
  for (const std::vector<double>& levels : levels_) {
    corner.push_back(std::ranges::lower_bound(levels, point[corner.size()]) - levels.begin());
  }
  std::vector<Cell> remaining;
  for (Cell& cell : cells_) {
    if (!std::ranges::equal(corner, cell, std::less{}, {}, &Side::to)) {
      remaining.push_back(std::move(cell));
      continue;
    }
    // Splits off the part of the cell below the corner, one objective at a time. The rest is
    // dominated.
    for (std::size_t objective = 0; objective < corner.size(); ++objective) {
      if (cell[objective].from < corner[objective]) {
        remaining.push_back(cell);
        remaining.back()[objective].to = cell[objective].from = corner[objective];
      }
    }
  }
  cells_ = std::move(remaining);
}

// In one cell the gain is a product over the objectives, and the expectation of each factor is the
// expected improvement on the cell's upper side less that on its lower side.
double ImprovementRegion::log_expected_gain(std::span<const Prediction> predictions,
                                            std::span<ValueAndGradient> slopes) const {
  const std::size_t objectives = levels_.size();
  std::vector<std::vector<ValueAndGradient>> improvements(objectives, {{kMinusInfinity, 0, 0}});
  for (std::size_t objective = 0; objective < objectives; ++objective) {
    improvements[objective].reserve(levels_[objective].size());
    for (const double level : std::span(levels_[objective]).subspan(1)) {
      improvements[objective].push_back(log_expected_improvement(predictions[objective], level));
    }
  }
  std::vector<ValueAndGradient> factors(cells_.size() * objectives);
  std::vector<double> gains(cells_.size());
  for (std::size_t index = 0; index < factors.size(); ++index) {
    const std::vector<ValueAndGradient>& on_levels = improvements[index % objectives];
    const auto [from, to] = cells_[index / objectives][index % objectives];
    factors[index] = from == 0 ? on_levels[to] : log_difference(on_levels[to], on_levels[from]);
    gains[index / objectives] += factors[index].value;
  }
  const double greatest = *std::ranges::max_element(gains);
  double total = 0;
  for (double& gain : gains) {
    total += gain = std::exp(gain - greatest);
  }
  std::ranges::fill(slopes, ValueAndGradient{});
  for (std::size_t index = 0; index < factors.size(); ++index) {
    const double share = gains[index / objectives] / total;
    slopes[index % objectives].by_mean += share * factors[index].by_mean;
    slopes[index % objectives].by_variance += share * factors[index].by_variance;
  }
  return greatest + std::log(total);
}

}  // namespace tunewright
