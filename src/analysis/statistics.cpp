#include "analysis/statistics.h"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

namespace tunewright::analysis {
namespace {

double covariance(std::span<const double> left, std::span<const double> right) {
  const double left_mean = mean(left);
  const double right_mean = mean(right);
  double sum = 0;
  for (std::size_t index = 0; index < left.size(); ++index) {
    sum += (left[index] - left_mean) * (right[index] - right_mean);
  }
  return left.empty() ? 0 : sum / static_cast<double>(left.size());
}

double log_choose(double total, double chosen) {
  using boost::math::lgamma;  // the C library's writes a global, and so is not thread-safe
  return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1);
}

}  // namespace

double mean(std::span<const double> values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return values.empty() ? 0 : sum / static_cast<double>(values.size());
}

double variance(std::span<const double> values) { return covariance(values, values); }

double quantile(std::span<const double> sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   place - static_cast<double>(below));
}

std::vector<double> without_outliers(std::span<const double> values) {
  constexpr double kFence = 3;  // Tukey's "far out", in interquartile ranges
  std::vector<double> scaled(values.begin(), values.end());
  std::ranges::sort(scaled);
  const double lower = quantile(scaled, 0.25);
  const double upper = quantile(scaled, 0.75);
  const double reach = upper > lower ? kFence * (upper - lower) : INFINITY;
  const double low = std::max(scaled.front(), lower - reach);
  const double high = std::min(scaled.back(), upper + reach);
  if (low == high) {
    return {};
  }
  std::ranges::transform(values, scaled.begin(), [&](double value) {
    return ((std::clamp(value, low, high) / 2) - (low / 2)) / ((high / 2) - (low / 2));
  });
  return scaled;
}

std::vector<double> ranks(std::span<const double> values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return values[index]; });
  std::vector<double> places(values.size());
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    do {
      ++end;
    } while (end < order.size() && values[order[end]] == values[order[first]]);
    for (std::size_t tied = first; tied < end; ++tied) {
      places[order[tied]] =
          static_cast<double>(first + end) / static_cast<double>(2 * order.size());
    }
  }
  return places;
}

std::vector<double> normal_scores(std::span<const double> values) {
  std::vector<double> scores = ranks(values);
  for (double& score : scores) {
    score = -std::numbers::sqrt2 * boost::math::erfc_inv(2 * score);
  }
  return scores;
}

double correlation(std::span<const double> left, std::span<const double> right) {
  constexpr double kRoundingError = 1e-24;
  const double left_variance = variance(left);
  const double right_variance = variance(right);
  if (std::min(left_variance, right_variance) < kRoundingError) {
    return 0;
  }
  return std::clamp(covariance(left, right) / std::sqrt(left_variance * right_variance), -1.0, 1.0);
}

double rank_correlation(std::span<const double> left, std::span<const double> right) {
  return correlation(ranks(left), ranks(right));
}

double normal_tail(double z) { return std::erfc(z / std::numbers::sqrt2) / 2; }

double log_fisher_p(std::size_t found, std::size_t drawn, std::size_t marked, std::size_t total) {
  if (found * total <= drawn * marked) {
    return 0;
  }
  const auto n = static_cast<double>(drawn);
  const auto m = static_cast<double>(marked);
  const double unmarked = static_cast<double>(total) - m;
  const auto first = static_cast<double>(found);
  // Beyond the mean the terms fall, so the sum is taken relative to the first.
  constexpr double kNegligible = 1e-9;
  double sum = 0;
  double term = 1;
  for (std::size_t count = found; term > kNegligible; ++count) {
    const auto k = static_cast<double>(count);
    sum += term;
    term *= (m - k) * (n - k) / ((k + 1) * (unmarked - n + k + 1));
  }
  return log_choose(m, first) + log_choose(unmarked, n - first) - log_choose(m + unmarked, n) +
         std::log(sum);
}

}  // namespace tunewright::analysis
