#pragma once

#include <cstdint>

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
  [[nodiscard]] double nearest(double number) const;
  // What a config holds for a coordinate.
  [[nodiscard]] Value value(double coordinate) const;
  [[nodiscard]] bool contains(const Value& value) const;

 private:
  void require(bool holds, std::string_view what) const;
  void set_up_floats();
  void set_up_integers();
  void set_up_normal();

  Declaration declaration_;
  Parameter parameter_;
  double decimal_scale_ = 0;  // the power of ten that makes the step whole, or 0
};

}  // namespace tunewright
