#pragma once

#include <cstdint>
#include <optional>

#include "base/random.h"
#include "tunewright/parameter.h"
#include "tunewright/value.h"

namespace tunewright {

// A domain of numbers.
class Range {
 public:
  enum class Shape : std::uint8_t { kUniform, kLogUniform, kNormal, kRandInt, kLogRandInt };

  // As the user gave it.
  struct Declaration {
    Shape shape = Shape::kUniform;
    double first = 0;   // the lower bound, or the mean
    double second = 1;  // the upper bound, or the standard deviation
    std::optional<double> q;
    // The bounds again, where they were given as integers, which a double may round.
    std::optional<std::int64_t> whole_first;
    std::optional<std::int64_t> whole_second;
  };

  Range() = default;
  explicit Range(const Declaration& declaration);

  // Nothing if the name is not that of a range, such as "uniform" or "qlograndint".
  static std::optional<Shape> shape_named(std::string_view name);
  [[nodiscard]] std::string name() const;
  [[nodiscard]] const Declaration& declaration() const { return declaration_; }
  [[nodiscard]] const Parameter& parameter() const { return parameter_; }
  [[nodiscard]] bool is_integer() const { return parameter_.kind == Parameter::Kind::kInteger; }

  // These two return coordinates, not config values.
  [[nodiscard]] double draw(Rng& rng) const;
  [[nodiscard]] double coordinate_of(const Value& number) const;
  // What a config holds for a coordinate.
  [[nodiscard]] Value value(double coordinate) const;
  // The same, but where the range has more integers than there are coordinates, it draws one of
  // those around the coordinate. Other ranges take nothing from `rng`.
  [[nodiscard]] Value value(double coordinate, Rng& rng) const;
  [[nodiscard]] bool contains(const Value& value) const;

 private:
  // The exact values of a range of integers that doubles cannot all hold.
  struct LongIntegers {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t step = 1;
    bool is_offset = false;  // the range is narrow, and a coordinate is the distance from `first`

    [[nodiscard]] std::uint64_t distance_to(std::int64_t number) const;
    [[nodiscard]] std::int64_t at_distance(std::uint64_t distance) const;
  };

  [[nodiscard]] double nearest(double coordinate) const;
  void require(bool holds, std::string_view what) const;
  void set_up_floats();
  void set_up_integers();
  void set_up_long_integers();
  void set_up_normal();

  Declaration declaration_;
  Parameter parameter_;
  std::optional<LongIntegers> long_integers_;
  double decimal_scale_ = 0;  // the power of ten that makes the step whole, or 0
};

}  // namespace tunewright
