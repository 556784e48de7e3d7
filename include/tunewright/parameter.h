#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tunewright {

// One coordinate per parameter: a number in its natural unit, or the index of a choice. NaN marks a
// parameter whose condition does not hold.
using Point = std::vector<double>;

// One dimension of a search space, as a searcher sees it.
struct Parameter {
  enum class Kind : std::uint8_t { kFloat, kInteger, kCategorical, kNormal };

  // The parameter exists only where an earlier one has one of these coordinates.
  struct Condition {
    std::size_t parent = 0;
    std::vector<double> values;
  };

  std::string name;  // the flat key, as in "model/lr"
  Kind kind = Kind::kFloat;
  // The least and greatest value, both reachable if there is a step. A categorical parameter has 0
  // and its last index; a normal one has the infinities.
  double low = 0;
  double high = 1;
  // Values are low + k * step, or multiples of it for kNormal. 0 means continuous.
  double step = 0;
  bool log = false;
  double mean = 0;  // kNormal only
  double sd = 1;    // kNormal only
  std::optional<Condition> condition;
  // For a choice among three or more numbers, its indices by rising number. Otherwise empty.
  std::vector<std::size_t> order;
  std::optional<double> default_value;  // as a coordinate

  // How many values there are. Nothing if there is no end to them.
  [[nodiscard]] std::optional<std::uint64_t> size() const;
  // Maps [0, 1] onto the values, on the parameter's scale. Each stepped value owns a cell that
  // reaches half a step to either side.
  [[nodiscard]] double from_unit(double unit) const;
  // The inverse of from_unit; a stepped value maps into its own cell.
  [[nodiscard]] double to_unit(double value) const;
  // Whether the condition holds, given the coordinates of the earlier parameters.
  [[nodiscard]] bool is_active(std::span<const double> point) const;
};

}  // namespace tunewright
