#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/figures/marks.h"
#include "analysis/figures/plotly.h"
#include "analysis/text.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxLines = 1500;
constexpr std::size_t kLeaders = 50;
constexpr std::size_t kMaxAxes = 12;
constexpr std::size_t kLongestLabel = 22;
constexpr double kUnset = -0.12;  // where trials that lack the parameter are drawn

// Plotly's parallel coordinates have no logarithmic axes, so every axis runs from 0 to 1 and has
// ticks of our own.
Map dimension_of(const Axis& axis, std::span<const std::size_t> order) {
  List values;
  bool has_gaps = false;
  for (const std::size_t index : order) {
    const double value = axis.values[index];
    has_gaps |= std::isnan(value);
    values.items.emplace_back(std::isnan(value) ? kUnset : axis.to_unit(value));
  }
  Ticks ticks = ticks_of(axis);
  for (double& tick : ticks.values) {
    tick = std::clamp(axis.to_unit(tick), 0.0, 1.0);
  }
  if (has_gaps) {
    ticks.values.insert(ticks.values.begin(), kUnset);
    ticks.texts.insert(ticks.texts.begin(), axis.text_of(NAN));
  }
  return {{"label", escaped(shortened(axis.name, kLongestLabel))},
          {"values", std::move(values)},
          {"range", List{{has_gaps ? kUnset : 0, 1}}},
          {"tickvals", list_of(ticks.values)},
          {"ticktext", list_of(ticks.texts)}};
}

}  // namespace

Figure draw_parallel(const ViewInput& input) {
  const Scores shown = input.scores.sample(kMaxLines, kLeaders);
  std::vector<Axis> axes = chosen_axes(input, shown.rows, kMaxAxes);
  if (axes.empty()) {
    return {.note = std::string(kNoAxes)};
  }
  axes.push_back(value_axis(input.objective().metric, shown.values));
  std::vector<std::size_t> order = shown.top(shown.size());
  std::ranges::reverse(order);

  List dimensions;
  for (const Axis& axis : axes) {
    dimensions.items.emplace_back(dimension_of(axis, order));
  }
  const std::vector<double> percentiles = percentiles_of(shown);
  List colours;
  List trials;
  List captions;
  for (const std::size_t index : order) {
    colours.items.emplace_back(percentiles[index]);
    trials.items.emplace_back(input.frame.rows()[shown.rows[index]].number);
    captions.items.emplace_back(caption(input.frame, shown, index));
  }
  Map trace = attributes({{"type", "parcoords"},
                          {"customdata", std::move(trials)},
                          {"meta", std::move(captions)},
                          {"line", percentile_scale(shown)},
                          {"line.color", std::move(colours)},
                          {"line.colorbar.x", 1.04},
                          {"labelfont.size", 13},
                          {"tickfont.size", 11},
                          {"unselected.line.color", "#8c96ac"},
                          {"unselected.line.opacity", 0.08}});
  trace.set("dimensions", std::move(dimensions));

  Figure figure{.note =
                    "A line for each trial. Drag along an axis to select a range; "
                    "double-click to clear it." +
                    sampling_note(shown.size(), input.total),
                .layout = base_layout(480)};
  figure.data.items.emplace_back(std::move(trace));
  put(figure.layout, {{"margin", Map{{"l", 70}, {"r", 60}, {"t", 56}, {"b", 24}}}});
  return figure;
}

}  // namespace tunewright::analysis
