#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/trial_frame.h"

namespace tunewright::analysis {

// One parameter's values in some trials, as numbers on a scale that suits them.
struct Axis {
  std::string name;
  // For each trial: the value, the index of its label, or NaN if it lacks the parameter.
  std::vector<double> values;
  std::vector<std::string> labels;  // empty unless the values are categories
  std::vector<double> levels;       // the distinct values in rising order, if they are few
  // The ends of the declared range, widened to hold every value.
  double low = 0;
  double high = 1;
  bool is_log = false;
  bool is_declared = false;

  [[nodiscard]] bool is_categorical() const { return !labels.empty(); }
  // Maps [low, high] onto [0, 1] on the axis's scale, and back.
  [[nodiscard]] double to_unit(double value) const;
  [[nodiscard]] double from_unit(double unit) const;
  [[nodiscard]] std::string text_of(double value) const;
};

// An axis for each parameter that varies among the rows, except those whose values are text that
// seldom repeats.
std::vector<Axis> axes_of(const TrialFrame& frame, std::span<const std::size_t> rows);

// Whether positive values are spread more evenly by their logarithms. They must be in rising order.
bool suits_log_scale(std::span<const double> sorted);

}  // namespace tunewright::analysis
