#include "analysis/axis.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "analysis/statistics.h"
#include "analysis/text.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxLevels = 12;
constexpr std::size_t kMaxLabels = 40;

bool is_quantity(const Value& value) {
  return value.is_int() || (value.is_float() && std::isfinite(value.as_double()));
}

// Numbers sort by value, before text.
using LabelKey = std::pair<double, std::string>;
LabelKey key_of(const Value& value) {
  return {is_quantity(value) ? value.as_double() : INFINITY, parameter_text(value)};
}

std::optional<Axis> categorical_axis(const ParameterColumn& column,
                                     std::span<const std::size_t> rows) {
  std::map<LabelKey, double> places;
  for (const std::size_t row : rows) {
    if (column.cells[row]) {
      places.emplace(key_of(*column.cells[row]), 0);
    }
    if (places.size() > kMaxLabels) {
      return std::nullopt;
    }
  }
  if (places.size() < 2 || (places.size() > kMaxLevels && 2 * places.size() > rows.size())) {
    return std::nullopt;
  }
  Axis axis{.name = column.name, .high = static_cast<double>(places.size() - 1)};
  for (auto& [key, place] : places) {
    axis.levels.push_back(place = static_cast<double>(axis.labels.size()));
    axis.labels.push_back(key.second);
  }
  for (const std::size_t row : rows) {
    axis.values.push_back(column.cells[row] ? places[key_of(*column.cells[row])] : NAN);
  }
  return axis;
}

// As in 16, 32, 64: the middle level is nearer the middle on a logarithmic scale.
bool is_geometric(std::span<const double> levels) {
  if (levels.size() < 3 || levels.front() <= 0) {
    return false;
  }
  const double middle = quantile(levels, 0.5);
  return std::abs(middle - std::sqrt(levels.front() * levels.back())) <
         std::abs(middle - std::midpoint(levels.front(), levels.back()));
}

std::optional<Axis> numeric_axis(const ParameterColumn& column, std::span<const std::size_t> rows,
                                 const Parameter* range) {
  Axis axis{.name = column.name, .is_declared = range != nullptr};
  std::vector<double> distinct;
  for (const std::size_t row : rows) {
    axis.values.push_back(column.cells[row] ? column.cells[row]->as_double() : NAN);
    if (column.cells[row]) {
      distinct.push_back(axis.values.back());
    }
  }
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  if (distinct.size() < 2) {
    return std::nullopt;
  }
  const bool is_few = distinct.size() <= kMaxLevels && 2 * distinct.size() <= rows.size() + 2;
  axis.low = std::min(distinct.front(), range != nullptr ? range->low : INFINITY);
  axis.high = std::max(distinct.back(), range != nullptr ? range->high : -INFINITY);
  axis.is_log = range != nullptr ? range->log && axis.low > 0
                                 : suits_log_scale(distinct) || (is_few && is_geometric(distinct));
  if (is_few) {
    axis.levels = std::move(distinct);
  }
  return axis;
}

}  // namespace

double Axis::to_unit(double value) const {
  return is_log ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
}

double Axis::from_unit(double unit) const {
  return is_log ? low * std::pow(high / low, unit) : std::lerp(low, high, unit);
}

std::string Axis::text_of(double value) const {
  if (std::isnan(value)) {
    return "unset";
  }
  return is_categorical() ? labels[static_cast<std::size_t>(value)] : parameter_text(value);
}

std::vector<Axis> axes_of(const TrialFrame& frame, std::span<const std::size_t> rows) {
  std::vector<Axis> axes;
  for (const ParameterColumn& column : frame.parameters()) {
    const bool is_numeric = std::ranges::all_of(rows, [&](std::size_t row) {
      return !column.cells[row] || is_quantity(*column.cells[row]);
    });
    if (auto axis = is_numeric ? numeric_axis(column, rows, frame.range_of(column.name))
                               : categorical_axis(column, rows)) {
      axes.push_back(std::move(*axis));
    }
  }
  return axes;
}

bool suits_log_scale(std::span<const double> sorted) {
  constexpr double kLeastRatio = 30;
  constexpr double kHighestMedian = 0.2;  // as a share of the way from the least to the greatest
  return !sorted.empty() && sorted.front() > 0 && sorted.back() >= kLeastRatio * sorted.front() &&
         quantile(sorted, 0.5) < std::lerp(sorted.front(), sorted.back(), kHighestMedian);
}

}  // namespace tunewright::analysis
