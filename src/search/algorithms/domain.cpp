#include "search/algorithms/domain.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace tunewright {
namespace {

constexpr double kInactive = std::numeric_limits<double>::quiet_NaN();
constexpr double kNormalTail = 1e-4;  // 3.7 standard deviations

}  // namespace

Domain::Domain(std::vector<Parameter> parameters) : parameters_(std::move(parameters)) {
  for (const Parameter& parameter : parameters_) {
    Axis axis{.optional = parameter.condition.has_value()};
    std::vector<double>& coordinates = coordinates_.emplace_back(parameter.order.size());
    for (std::size_t rank = 0; rank < coordinates.size(); ++rank) {
      coordinates.at(parameter.order[rank]) =
          (static_cast<double>(rank) + 0.5) / static_cast<double>(coordinates.size());
    }
    if (!coordinates.empty()) {
      axis.stepped = true;
      axis.ranks = coordinates.size();
      ordered_axes_.push_back(axes_.size());
    } else if (parameter.kind == Parameter::Kind::kCategorical) {
      axis.choices = static_cast<std::size_t>(parameter.high) + 1;
      axis.high = parameter.high;
    } else {
      axis.stepped = stride(axes_.size()) > 0 || parameter.low == parameter.high;
    }
    if (parameter.kind == Parameter::Kind::kNormal) {
      axis.low = kNormalTail;
      axis.high = 1 - kNormalTail;
    }
    has_conditions_ |= axis.optional;
    axes_.push_back(axis);
  }
}

double Domain::stride(std::size_t axis) const {
  const Parameter& parameter = parameters_[axis];
  const bool whole = parameter.kind == Parameter::Kind::kInteger ||
                     parameter.kind == Parameter::Kind::kCategorical;
  return whole ? std::max(parameter.step, 1.0) : parameter.step;
}

std::size_t Domain::rank_at(std::size_t axis, double coordinate) const {
  const auto ranks = static_cast<double>(axes_[axis].ranks);
  return static_cast<std::size_t>(std::clamp(coordinate * ranks, 0.0, ranks - 1));
}

double Domain::value_at(std::size_t axis, double coordinate) const {
  if (axes_[axis].ranks > 0) {
    return static_cast<double>(parameters_[axis].order[rank_at(axis, coordinate)]);
  }
  return axes_[axis].choices > 0 ? coordinate : parameters_[axis].from_unit(coordinate);
}

double Domain::coordinate_of(std::size_t axis, double value) const {
  const Parameter& parameter = parameters_[axis];
  if (parameter.kind != Parameter::Kind::kCategorical) {
    return parameter.to_unit(value);
  }
  const double index = std::clamp(value, 0.0, parameter.high);
  return axes_[axis].ranks > 0 ? coordinates_[axis][static_cast<std::size_t>(index)] : index;
}

EncodedPoint Domain::encode(const Point& point) const {
  EncodedPoint encoded = point;
  for (std::size_t axis = 0; axis < size(); ++axis) {
    if (!std::isnan(point[axis])) {
      encoded[axis] = coordinate_of(axis, point[axis]);
    }
  }
  return encoded;
}

EncodedPoint Domain::defaults() const {
  Point point;
  for (const Parameter& parameter : parameters_) {
    point.push_back(parameter.default_value.value_or(kInactive));
  }
  return encode(point);
}

Point Domain::decode(std::span<const double> encoded) const {
  Point point(size(), kInactive);
  for (std::size_t axis = 0; axis < size(); ++axis) {
    if (parameters_[axis].is_active(point)) {
      point[axis] = value_at(axis, encoded[axis]);
    }
  }
  return point;
}

EncodedPoint Domain::from_cube(std::vector<double> cube) const {
  for (std::size_t axis = 0; axis < size(); ++axis) {
    if (axes_[axis].choices > 0) {
      cube[axis] = parameters_[axis].from_unit(cube[axis]);
    }
  }
  return cube;
}

void Domain::snap(std::span<double> encoded, Rng& rng) const {
  Point point(has_conditions_ ? size() : 0, kInactive);
  for (std::size_t index = 0; index < size(); ++index) {
    const Axis& axis = axes_[index];
    double& coordinate = encoded[index];
    if (axis.optional && !parameters_[index].is_active(point)) {
      coordinate = kInactive;
      continue;
    }
    coordinate =
        std::clamp(std::isnan(coordinate) ? draw(index, rng) : coordinate, axis.low, axis.high);
    if (axis.stepped) {
      coordinate = coordinate_of(index, value_at(index, coordinate));
    }
    if (has_conditions_) {
      point[index] = value_at(index, coordinate);
    }
  }
}

double Domain::draw(std::size_t axis, Rng& rng) const {
  const std::size_t choices = axes_[axis].choices;
  return choices > 0 ? static_cast<double>(rng.below(choices)) : rng.uniform();
}

EncodedPoint Domain::draw(Rng& rng) const {
  EncodedPoint encoded(size(), kInactive);
  snap(encoded, rng);
  return encoded;
}

double Domain::step_from(std::size_t axis, double coordinate, int steps) const {
  if (const auto ranks = static_cast<double>(axes_[axis].ranks); ranks > 0) {
    return coordinate_of(axis, value_at(axis, coordinate + (steps / ranks)));
  }
  return parameters_[axis].to_unit(value_at(axis, coordinate) + (steps * stride(axis)));
}

double Domain::cell_width(std::size_t axis, double coordinate) const {
  if (!axes_[axis].stepped) {
    return 0;
  }
  const double centre = step_from(axis, coordinate, 0);
  return std::max(step_from(axis, coordinate, 1) - centre,
                  centre - step_from(axis, coordinate, -1));
}

std::uint64_t Domain::fingerprint(const Point& point) const {
  std::uint64_t hash = 0;
  for (std::size_t axis = 0; axis < size(); ++axis) {
    double value = point[axis];
    if (const double step = stride(axis); step > 0) {
      const double origin = std::isfinite(parameters_[axis].low) ? parameters_[axis].low : 0;
      // Rounded to 1/1024 of a step, so that a user's point between two steps stays distinct.
      value = std::round((value - origin) / step * 1024);
    }
    hash = Rng(hash, std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value + 0.0)).state();
  }
  return hash;
}

bool Domain::for_each_point(const std::function<bool(const Point&)>& visit) const {
  Point point(size(), kInactive);
  return visit_from(0, point, visit);
}

bool Domain::visit_from(std::size_t axis, Point& point,
                        const std::function<bool(const Point&)>& visit) const {
  if (axis == size()) {
    return visit(point);
  }
  const Parameter& parameter = parameters_[axis];
  if (!parameter.is_active(point)) {
    point[axis] = kInactive;
    return visit_from(axis + 1, point, visit);
  }
  const std::optional<std::uint64_t> count = parameter.size();
  for (std::uint64_t index = 0; count && index < *count; ++index) {
    point[axis] = index + 1 == *count ? parameter.high
                                      : parameter.low + (static_cast<double>(index) * stride(axis));
    if (!visit_from(axis + 1, point, visit)) {
      return false;
    }
  }
  return count.has_value();
}

}  // namespace tunewright
