#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/random.h"
#include "tunewright/parameter.h"

namespace tunewright {

// A point as models see it. Each coordinate is a number mapped to [0, 1], the index of a choice, or
// NaN if the parameter's condition does not hold. A choice among numbers counts as a number: its
// rank.
using EncodedPoint = std::vector<double>;

// The geometry of a search space.
class Domain {
 public:
  struct Axis {
    std::size_t choices = 0;  // 0 for a number
    bool stepped = false;     // a number with gaps between its values
    bool optional = false;
    std::size_t ranks = 0;  // of a choice among numbers, which is stepped
    // The range that a model may propose. Narrower than [0, 1] only if the parameter is unbounded.
    double low = 0;
    double high = 1;
  };

  Domain() = default;
  explicit Domain(std::vector<Parameter> parameters);

  [[nodiscard]] std::size_t size() const { return axes_.size(); }
  [[nodiscard]] const Axis& operator[](std::size_t axis) const { return axes_[axis]; }
  [[nodiscard]] bool has_conditions() const { return has_conditions_; }

  // The axes that have ranks.
  [[nodiscard]] const std::vector<std::size_t>& ordered_axes() const { return ordered_axes_; }
  [[nodiscard]] std::size_t rank_at(std::size_t axis, double coordinate) const;
  // NaN where a parameter has no default.
  [[nodiscard]] EncodedPoint defaults() const;

  [[nodiscard]] EncodedPoint encode(const Point& point) const;
  // The inverse of `encode`. Only inactive axes may hold NaN.
  [[nodiscard]] Point decode(std::span<const double> encoded) const;
  // Converts a point of the unit cube, in which choices too lie in [0, 1].
  [[nodiscard]] EncodedPoint from_cube(std::vector<double> cube) const;
  // Moves to the nearest valid point: into the bounds, onto the steps, with inactive axes NaN. An
  // active axis that holds NaN is drawn at random.
  void snap(std::span<double> encoded, Rng& rng) const;

  [[nodiscard]] double draw(std::size_t axis, Rng& rng) const;
  [[nodiscard]] EncodedPoint draw(Rng& rng) const;
  // The coordinate `steps` values further along a stepped axis, clamped to its range.
  [[nodiscard]] double step_from(std::size_t axis, double coordinate, int steps) const;
  // The distance between neighbouring values at the coordinate. 0 on a continuous axis.
  [[nodiscard]] double cell_width(std::size_t axis, double coordinate) const;

  // A hash that is equal for points that differ only by the rounding of stepped values.
  [[nodiscard]] std::uint64_t fingerprint(const Point& point) const;
  // Visits every point until `visit` returns false. Returns whether all points were visited, which
  // is impossible if an active parameter has infinitely many values.
  bool for_each_point(const std::function<bool(const Point&)>& visit) const;

 private:
  [[nodiscard]] double value_at(std::size_t axis, double coordinate) const;
  [[nodiscard]] double coordinate_of(std::size_t axis, double value) const;
  [[nodiscard]] double stride(std::size_t axis) const;
  bool visit_from(std::size_t axis, Point& point,
                  const std::function<bool(const Point&)>& visit) const;

  std::vector<Parameter> parameters_;
  std::vector<Axis> axes_;
  std::vector<std::size_t> ordered_axes_;
  std::vector<std::vector<double>> coordinates_;  // by axis; if it has ranks, those of its options
  bool has_conditions_ = false;
};

}  // namespace tunewright
