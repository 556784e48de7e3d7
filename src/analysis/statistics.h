#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Statistics on plain arrays. No input may hold NaN.
namespace tunewright::analysis {

double mean(std::span<const double> values);
double variance(std::span<const double> values);
// Of values in rising order, interpolated.
double quantile(std::span<const double> sorted, double share);
// With far outliers pulled in, and scaled to [0, 1] so that nothing overflows. Empty if the values
// are all equal.
std::vector<double> without_outliers(std::span<const double> values);

// Each value's place in rising order, in (0, 1). Equal values get the mean of their places.
std::vector<double> ranks(std::span<const double> values);
// The ranks as quantiles of the standard normal distribution.
std::vector<double> normal_scores(std::span<const double> values);
// Pearson's and Spearman's. Both are 0 if either side is constant.
double correlation(std::span<const double> left, std::span<const double> right);
double rank_correlation(std::span<const double> left, std::span<const double> right);

// The chance that a standard normal value exceeds `z`.
double normal_tail(double z);
// Fisher's exact test: the logarithm of the chance that `drawn` of `total` items hold at least
// `found` of the `marked` ones. 0 if that is no more than expected.
double log_fisher_p(std::size_t found, std::size_t drawn, std::size_t marked, std::size_t total);

}  // namespace tunewright::analysis
