#include "model/space/range.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::array<std::string_view, 5> kShapeNames = {"uniform", "loguniform", "randn",
                                                         "randint", "lograndint"};
constexpr double kIntegerLimit = 0x1.0p63;
constexpr double kExactLimit = 0x1.0p53;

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
  const auto& [shape, first, second, q] = declaration;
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
  parameter_.low = (std::ceil(lower / q) * q) + 0.0;
  parameter_.high = q == 1 ? std::ceil(upper) - 1 : std::floor(upper / q) * q;
  require(parameter_.low <= parameter_.high,
          q == 1 ? "there is no value, as the upper bound is excluded"
                 : "no multiple of q lies within the bounds");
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

double Range::nearest(double number) const {
  const double step = parameter_.step;
  const double inside = std::clamp(number, parameter_.low, parameter_.high);
  if (step == 0) {
    return inside;
  }
  // The same arithmetic as Parameter::from_unit, so that equal values have equal coordinates.
  const double origin = parameter_.kind == Parameter::Kind::kNormal ? 0 : parameter_.low;
  const double stepped = origin + (std::round((inside - origin) / step) * step);
  return stepped > parameter_.high - (step / 2) ? parameter_.high : stepped;
}

Value Range::value(double coordinate) const {
  if (is_integer()) {
    return static_cast<std::int64_t>(std::min(coordinate, std::nextafter(kIntegerLimit, 0.0)));
  }
  // Three steps of 0.1 are 0.3, not 0.30000000000000004.
  const double scaled = coordinate * decimal_scale_;
  if (decimal_scale_ > 0 && std::abs(scaled) < kExactLimit) {
    const double rounded = (std::round(scaled) / decimal_scale_) + 0.0;
    return std::clamp(rounded, parameter_.low, parameter_.high);
  }
  return coordinate;
}

bool Range::contains(const Value& value) const {
  if (!value.is_int() && !value.is_float()) {
    return false;
  }
  const double number = value.as_double();
  return std::isfinite(number) && number >= parameter_.low && number <= parameter_.high &&
         (!is_integer() || number == std::floor(number));
}

}  // namespace tunewright
