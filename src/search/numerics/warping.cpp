#include "search/numerics/warping.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/numerics/simd.h"

namespace tunewright {
namespace {

constexpr double kHuge = 1e100;  // ratios and squares of numbers up to this do not overflow
// A failure's loss exceeds the worst finite loss by this fraction of the range.
constexpr double kFailureMargin = 0.2;

std::vector<double> sorted_finite(std::span<const double> values) {
  std::vector<double> finite;
  for (const double value : values) {
    if (std::isfinite(value)) {
      finite.push_back(std::clamp(value, -kHuge, kHuge));
    }
  }
  std::ranges::sort(finite);
  return finite;
}

// The distance from `origin` to the median. If that is 0, to the next greater value, or else 1.
double typical_excess(const std::vector<double>& sorted, double origin) {
  const auto middle = sorted.begin() + static_cast<std::ptrdiff_t>(sorted.size() / 2);
  const auto above = std::upper_bound(middle, sorted.end(), origin);
  return above == sorted.end() ? 1 : std::max(*above - origin, 1 / kHuge);
}

// Divides by the root mean square, and returns it.
double normalise(std::vector<double>& values) {
  const double squares = simd::dot(values, values);
  const double size = squares > 0 ? std::sqrt(squares / static_cast<double>(values.size())) : 1;
  for (double& value : values) {
    value /= size;
  }
  return size;
}

}  // namespace

Warped warp_losses(std::span<const double> losses, double softness, double knee) {
  const std::vector<double> finite = sorted_finite(losses);
  const double least = finite.empty() ? 0 : finite.front();
  const double greatest = finite.empty() ? 0 : finite.back();
  const double unit = typical_excess(finite, least);
  const auto excess = [&](double loss) {
    return (std::clamp(loss, least, greatest) - least) / unit;
  };
  const auto bend = [&](double loss) {
    return std::log1p(std::max(excess(loss) - knee, 0.0) / softness);
  };
  const auto warp = [&](double loss) {
    return std::min(excess(loss), knee) + (softness * bend(loss));
  };
  const double failure = greatest > least ? (1 + kFailureMargin) * warp(greatest) : 1;

  Warped warped;
  for (const double loss : losses) {
    const bool failed = std::isnan(loss) || (std::isinf(loss) && loss > 0);
    warped.targets.push_back(failed ? failure : warp(loss));
    warped.log_jacobian -= bend(failed ? greatest : loss);
  }
  const auto count = static_cast<double>(losses.size());
  const double mean = std::reduce(warped.targets.begin(), warped.targets.end()) / count;
  for (double& target : warped.targets) {
    target -= mean;
  }
  warped.log_jacobian -= count * std::log(normalise(warped.targets));
  return warped;
}

std::vector<double> warp_violations(std::span<const double> violations) {
  std::vector<double> sizes(violations.size());
  std::ranges::transform(violations, sizes.begin(), [](double value) { return std::abs(value); });
  sizes = sorted_finite(sizes);
  const double unit = typical_excess(sizes, 0);
  const double limit = std::max(sizes.empty() ? 0 : sizes.back(), unit);
  std::vector<double> warped;
  for (const double violation : violations) {
    // A violation of exactly 0, as from a yes-or-no constraint, is feasible. Move it below the
    // limit.
    const double value = violation == 0 ? -unit / 2 : std::clamp(violation, -limit, limit);
    warped.push_back(std::asinh(value / unit));
  }
  normalise(warped);
  return warped;
}

}  // namespace tunewright
