#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/axis.h"
#include "tunewright/value.h"

// Pieces of Plotly's JSON.
namespace tunewright::analysis {

// Sets attributes by their dotted paths, as in "marker.line.width". Maps are merged.
void put(Map& map, std::initializer_list<Entry> attributes);
Map attributes(std::initializer_list<Entry> entries);

template <typename Items>
List list_of(const Items& items) {
  return {{items.begin(), items.end()}};
}

// Plotly reads tags and entities in all text but the ticks of parallel coordinates.
std::string escaped(std::string_view text);

// With margins, and the legend above the plot.
Map base_layout(int height);

// Round values along an axis, or its levels, with plain text for each.
struct Ticks {
  std::vector<double> values;
  std::vector<std::string> texts;
};
Ticks ticks_of(const Axis& axis);
// The layout of an axis that shows a parameter, and of one that shows a metric.
Map parameter_axis(const Axis& axis);
Map metric_axis(std::string_view title, bool is_log);

// Small plots in rows, left to right.
class Panels {
 public:
  // Without a height in pixels, the rows get one that suits their number.
  Panels(std::size_t count, std::size_t most_columns, std::optional<int> row_height = {});

  [[nodiscard]] Map layout() const;
  // Adds a panel's axes to the layout, and returns the layout's key of its y axis.
  std::string add_axes(Map& layout, std::size_t panel, Map x_axis, Map y_axis) const;
  // Moves a trace into a panel.
  static Map in(std::size_t panel, Map trace);
  [[nodiscard]] bool starts_row(std::size_t panel) const { return panel % columns_ == 0; }

 private:
  [[nodiscard]] int height() const;

  std::size_t columns_;
  std::size_t rows_;
  int row_height_;
};

// Seconds, minutes or hours, whichever suits a length of time.
struct TimeUnit {
  explicit TimeUnit(double longest_s);

  double seconds = 1;
  std::string_view name = "seconds";
};

// Indices of at most about `count` of `size` items, evenly spaced, with the first and the last.
std::vector<std::size_t> spaced(std::size_t size, std::size_t count);

}  // namespace tunewright::analysis
