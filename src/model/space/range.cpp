#include "model/space/range.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/real_number.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::array<std::string_view, 5> kShapeNames = {"uniform", "loguniform", "randn",
                                                         "randint", "lograndint"};
constexpr double kIntegerLimit = 0x1.0p63;
constexpr double kExactLimit = 0x1.0p53;
// Up to here a double holds every integer, and the halves between them.
constexpr double kLongInteger = 0x1.0p52;
// Neighbouring coordinates are nearer than this share of their size, on a logarithmic scale too.
constexpr double kCoordinateGap = 0x1.0p-44;

std::int64_t saturated(double whole) {
  return whole >= kIntegerLimit ? std::numeric_limits<std::int64_t>::max()
                                : static_cast<std::int64_t>(std::max(whole, -kIntegerLimit));
}

// From 0 to `step` - 1, for negative numbers too.
std::int64_t modulo(std::int64_t number, std::int64_t step) {
  const std::int64_t remainder = number % step;
  return remainder < 0 ? remainder + step : remainder;
}

bool is_nearly_whole(double number) {
  return std::abs(number - std::round(number)) <= 1e-9 * std::abs(number);
}

double decimal_scale_of(double step) {
  double scale = 1;
  for (int digits = 0; digits <= 18; ++digits, scale *= 10) {
    if (std::round(step * scale) / scale == step) {
      return scale;
    }
  }
  return 0;
}

}  // namespace

Range::Range(const Declaration& declaration) : declaration_(declaration) {
  const auto& [shape, first, second, q, whole_first, whole_second] = declaration;
  require(std::isfinite(second - first), "the arguments must be finite");
  require(!q || (*q > 0 && std::isfinite(*q)), "q must be positive");
  parameter_.step = q.value_or(0);
  parameter_.log = shape == Shape::kLogUniform || shape == Shape::kLogRandInt;
  if (shape == Shape::kNormal) {
    set_up_normal();
  } else {
    require(first <= second, "the lower bound is above the upper bound");
    require(!parameter_.log || first > 0, "the bounds must be positive on a logarithmic scale");
    if (shape == Shape::kRandInt || shape == Shape::kLogRandInt) {
      set_up_integers();
    } else {
      set_up_floats();
    }
  }
  decimal_scale_ = q ? decimal_scale_of(*q) : 0;
}

void Range::require(bool holds, std::string_view what) const {
  if (!holds) {
    const std::string q = declaration_.q ? fmt::format(", {}", *declaration_.q) : "";
    throw InvalidArgument(
        fmt::format("{}({}, {}{}): {}", name(), declaration_.first, declaration_.second, q, what));
  }
}

void Range::set_up_floats() {
  parameter_.low = declaration_.first;
  parameter_.high = declaration_.second;
  if (const double q = parameter_.step; q > 0) {
    require(is_nearly_whole(parameter_.low / q) && is_nearly_whole(parameter_.high / q),
            "the bounds must be divisible by q");
  }
}

void Range::set_up_integers() {
  const double lower = declaration_.first;
  const double upper = declaration_.second;
  const double q = declaration_.q.value_or(1);
  require(q == std::floor(q), "q must be a whole number");
  require(lower >= -kIntegerLimit && upper <= kIntegerLimit, "the bounds must fit in 64 bits");
  parameter_.kind = Parameter::Kind::kInteger;
  parameter_.step = q;
  if (std::max(-lower, upper) > kLongInteger) {
    set_up_long_integers();
    return;
  }
  parameter_.low = (std::ceil(lower / q) * q) + 0.0;
  parameter_.high = q == 1 ? std::ceil(upper) - 1 : std::floor(upper / q) * q;
  require(parameter_.low <= parameter_.high,
          q == 1 ? "there is no value, as the upper bound is excluded"
                 : "no multiple of q lies within the bounds");
}

void Range::set_up_long_integers() {
  const std::int64_t step = saturated(parameter_.step);
  const std::int64_t lower =
      declaration_.whole_first.value_or(saturated(std::ceil(declaration_.first)));
  const std::int64_t upper = declaration_.whole_second.value_or(
      saturated(step == 1 ? std::ceil(declaration_.second) : std::floor(declaration_.second)));
  // An upper bound of 2^63 has saturated to the integer below it already.
  const bool excludes_upper =
      step == 1 && (declaration_.whole_second || declaration_.second < kIntegerLimit);
  LongIntegers range{.step = step};
  const bool overflows =
      __builtin_add_overflow(lower, (step - modulo(lower, step)) % step, &range.first) ||
      __builtin_sub_overflow(upper, excludes_upper ? 1 : modulo(upper, step), &range.last);
  require(!overflows && range.first <= range.last,
          step == 1 ? "there is no value, as the upper bound is excluded"
                    : "no multiple of q lies within the bounds");
  const auto width = static_cast<double>(range.distance_to(range.last));
  // Far from zero, a narrow range is as good as linear on a logarithmic scale.
  range.is_offset =
      width <= (parameter_.log ? static_cast<double>(range.first) * 0x1.0p-20 : kLongInteger);
  parameter_.log &= !range.is_offset;
  parameter_.low = range.is_offset ? 0 : static_cast<double>(range.first);
  parameter_.high = range.is_offset ? width : static_cast<double>(range.last);
  long_integers_ = range;
}

std::uint64_t Range::LongIntegers::distance_to(std::int64_t number) const {
  return static_cast<std::uint64_t>(std::clamp(number, first, last)) -
         static_cast<std::uint64_t>(first);
}

std::int64_t Range::LongIntegers::at_distance(std::uint64_t distance) const {
  const std::uint64_t inside = std::min(distance, distance_to(last));
  const std::uint64_t stepped = inside - (inside % static_cast<std::uint64_t>(step));
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(first) + stepped);
}

void Range::set_up_normal() {
  require(declaration_.second > 0, "the standard deviation must be positive");
  parameter_.kind = Parameter::Kind::kNormal;
  parameter_.high = std::numeric_limits<double>::infinity();
  parameter_.low = -parameter_.high;
  parameter_.mean = declaration_.first;
  parameter_.sd = declaration_.second;
}

std::optional<Range::Shape> Range::shape_named(std::string_view name) {
  const auto* found = std::ranges::find(kShapeNames, name.substr(name.starts_with('q') ? 1 : 0));
  if (found == kShapeNames.end()) {
    return std::nullopt;
  }
  return static_cast<Shape>(found - kShapeNames.begin());
}

std::string Range::name() const {
  return fmt::format("{}{}", declaration_.q ? "q" : "",
                     kShapeNames.at(static_cast<std::size_t>(declaration_.shape)));
}

double Range::draw(Rng& rng) const {
  const auto between = [&](double from, double to) {
    return parameter_.log ? std::exp(rng.uniform(std::log(from), std::log(to)))
                          : rng.uniform(from, to);
  };
  if (parameter_.kind == Parameter::Kind::kFloat) {
    const double number = between(parameter_.low, parameter_.high);
    return nearest(std::min(number, std::nextafter(parameter_.high, parameter_.low)));
  }
  if (parameter_.log && parameter_.step == 1) {
    return nearest(std::floor(between(parameter_.low, parameter_.high + 1)));
  }
  return parameter_.from_unit(rng.uniform());
}

double Range::coordinate_of(const Value& number) const {
  const double real = real_number(number).value_or(parameter_.low);
  if (long_integers_ && long_integers_->is_offset) {
    const std::int64_t whole = number.is_int() ? number.as_int() : saturated(real);
    return nearest(static_cast<double>(long_integers_->distance_to(whole)));
  }
  return nearest(real);
}

double Range::nearest(double coordinate) const {
  const double step = parameter_.step;
  const double inside = std::clamp(coordinate, parameter_.low, parameter_.high);
  if (step == 0) {
    return inside;
  }
  // The same arithmetic as Parameter::from_unit, so that equal values have equal coordinates.
  const double origin = parameter_.kind == Parameter::Kind::kNormal ? 0 : parameter_.low;
  const double stepped = origin + (std::round((inside - origin) / step) * step);
  return stepped > parameter_.high - (step / 2) ? parameter_.high : stepped;
}

Value Range::value(double coordinate) const {
  if (const auto& range = long_integers_) {
    const std::int64_t whole = saturated(coordinate);
    return range->at_distance(range->is_offset ? static_cast<std::uint64_t>(whole)
                                               : range->distance_to(whole));
  }
  if (is_integer()) {
    return saturated(coordinate);
  }
  // Three steps of 0.1 are 0.3, not 0.30000000000000004.
  const double scaled = coordinate * decimal_scale_;
  if (decimal_scale_ > 0 && std::abs(scaled) < kExactLimit) {
    const double rounded = (std::round(scaled) / decimal_scale_) + 0.0;
    return std::clamp(rounded, parameter_.low, parameter_.high);
  }
  return coordinate;
}

Value Range::value(double coordinate, Rng& rng) const {
  const auto& range = long_integers_;
  if (!range || range->is_offset) {
    return value(coordinate);
  }
  const double size = parameter_.log ? coordinate : std::max(-parameter_.low, parameter_.high);
  const auto reach = static_cast<std::uint64_t>(size * kCoordinateGap);
  const auto step = static_cast<std::uint64_t>(range->step);
  // Coordinates are rounded, so the nearest step may lie above.
  const std::uint64_t distance = range->distance_to(saturated(coordinate));
  const std::uint64_t steps = range->distance_to(range->last) / step;
  const std::uint64_t middle =
      std::min(steps, (distance / step) + (distance % step > step / 2 ? 1 : 0));
  const std::uint64_t lowest = middle - std::min(middle, reach / step);
  const std::uint64_t highest = middle + std::min(steps - middle, reach / step);
  return range->at_distance((lowest + rng.below(highest - lowest + 1)) * step);
}

bool Range::contains(const Value& value) const {
  const std::optional<double> real = real_number(value);
  if (!real) {
    return false;
  }
  const double number = *real;
  if (long_integers_) {
    const bool is_whole = number == std::floor(number) && std::abs(number) <= kIntegerLimit;
    if (!is_whole) {
      return false;
    }
    const std::int64_t whole = value.is_int() ? value.as_int() : saturated(number);
    return whole >= long_integers_->first && whole <= long_integers_->last;
  }
  return std::isfinite(number) && number >= parameter_.low && number <= parameter_.high &&
         (!is_integer() || number == std::floor(number));
}

}  // namespace tunewright
