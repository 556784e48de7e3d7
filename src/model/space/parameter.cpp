#include "tunewright/parameter.h"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>

namespace tunewright {
namespace {

// Keeps a normal parameter's values finite: about 8.2 standard deviations.
constexpr double kLeastTail = 0x1.0p-53;

struct Interval {
  double from;
  double to;
};

double step_of(const Parameter& parameter) {
  const bool whole = parameter.kind == Parameter::Kind::kInteger ||
                     parameter.kind == Parameter::Kind::kCategorical;
  return whole ? std::max(parameter.step, 1.0) : parameter.step;
}

// What [0, 1] covers, on the parameter's scale.
Interval reach_of(const Parameter& parameter) {
  const double margin = step_of(parameter) / 2;
  if (!parameter.log) {
    return {parameter.low - margin, parameter.high + margin};
  }
  return {std::log(std::max(parameter.low - margin, parameter.low / 2)),
          std::log(parameter.high + margin)};
}

double normal_quantile(double probability) {
  using Fast = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const double inside = std::clamp(probability, kLeastTail, 1 - kLeastTail);
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * inside, Fast());
}

}  // namespace

std::optional<std::uint64_t> Parameter::size() const {
  if (kind == Kind::kNormal) {
    return std::nullopt;
  }
  if (low == high) {
    return 1;
  }
  const double stride = step_of(*this);
  if (stride == 0 || (high - low) / stride >= 0x1.0p63) {
    return std::nullopt;
  }
  return static_cast<std::uint64_t>(std::round((high - low) / stride)) + 1;
}

double Parameter::from_unit(double unit) const {
  const double stride = step_of(*this);
  if (kind == Kind::kNormal) {
    const double value = mean + (sd * normal_quantile(unit));
    // Adding zero turns -0 into 0, so that equal points have equal bits.
    return stride == 0 ? value : (std::round(value / stride) * stride) + 0.0;
  }
  if (unit <= 0 || unit >= 1) {
    return unit <= 0 ? low : high;
  }
  const auto [from, to] = reach_of(*this);
  const double scaled = from + ((to - from) * unit);
  double value = log ? std::exp(scaled) : scaled;
  if (stride > 0) {
    value = low + (std::floor(((value - low) / stride) + 0.5) * stride);
    if (value > high - (stride / 2)) {
      return high;
    }
  }
  return std::clamp(value, low, high);
}

double Parameter::to_unit(double value) const {
  if (kind == Kind::kNormal) {
    return std::erfc((mean - value) / (sd * std::numbers::sqrt2)) / 2;
  }
  const auto [from, to] = reach_of(*this);
  if (from == to) {
    return 0.5;
  }
  const double inside = std::clamp(value, low, high);
  return std::clamp(((log ? std::log(inside) : inside) - from) / (to - from), 0.0, 1.0);
}

bool Parameter::is_active(std::span<const double> point) const {
  return !condition ||
         std::ranges::find(condition->values, point[condition->parent]) != condition->values.end();
}

}  // namespace tunewright
