#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/figures/marks.h"
#include "analysis/figures/plotly.h"
#include "base/random.h"
#include "tunewright/error.h"

// The metric against each parameter alone.
namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxSliceDots = 5000;  // in all panels
constexpr std::size_t kMaxSlices = 12;
constexpr std::size_t kSliceLeaders = 20;
constexpr std::size_t kMaxFailures = 150;

Scores sample_for_panels(const TrialFrame& frame, const Scores& scores, std::size_t dots) {
  return scores.sample(dots / std::clamp<std::size_t>(frame.parameters().size(), 3, kMaxSlices),
                       kSliceLeaders);
}

// Trials with one of a few values are spread sideways, so that they do not hide each other.
double place_of(const Axis& axis, std::size_t index, TrialId trial) {
  constexpr double kSpread = 0.16;  // of the narrowest gap, to either side
  double gap = axis.levels.empty() ? 0 : 1;
  for (std::size_t level = 1; level < axis.levels.size(); ++level) {
    gap = std::min(gap, axis.to_unit(axis.levels[level]) - axis.to_unit(axis.levels[level - 1]));
  }
  const double value = axis.values[index];
  return gap == 0 ? value
                  : axis.from_unit(axis.to_unit(value) +
                                   (gap * Rng(1, trial).uniform(-kSpread, kSpread)));
}

Map shared_axis(const Axis& values) {
  Map axis = metric_axis(values.name, values.is_log);
  axis.set("matches", "y");
  return axis;
}

// The dots of one of two experiments. Categories are placed by their text, since each experiment
// numbers them differently.
Map compared_dots(const TrialFrame& frame, const Scores& scores, const Axis& axis,
                  const std::string& name, std::string_view colour, bool as_text) {
  Markers dots;
  List labels;
  for (std::size_t index = 0; index < scores.size(); ++index) {
    if (const double value = axis.values[index]; !std::isnan(value)) {
      dots.add(value, scores.values[index], 0,
               caption(frame, scores, index) + caption_line(axis.name, axis.text_of(value)));
      labels.items.emplace_back(escaped(axis.text_of(value)));
    }
  }
  Map trace = dots.trace(escaped(name), colour, 1);
  trace.erase("customdata");
  put(trace, {{"marker.opacity", 0.55}, {"marker.size", 6}, {"cliponaxis", false}});
  if (as_text) {
    put(trace, {{"x", std::move(labels)}, {"offsetgroup", colour}});
  }
  return trace;
}

// The texts of both axes' levels, in order if they are numbers.
List levels_of_both(const Axis& axis, const Axis& counterpart) {
  std::vector<std::pair<double, std::string>> levels;
  for (const Axis* side : {&axis, &counterpart}) {
    for (const double level : side->levels) {
      levels.emplace_back(side->is_categorical() ? INFINITY : level, side->text_of(level));
    }
  }
  std::ranges::stable_sort(levels, {}, [](const auto& level) { return level.first; });
  List texts;
  for (const auto& level : levels) {
    if (const Value text = escaped(level.second); std::ranges::count(texts.items, text) == 0) {
      texts.items.push_back(text);
    }
  }
  return texts;
}

}  // namespace

Figure draw_slices(const ViewInput& input) {
  const TrialFrame& frame = input.frame;
  const Scores shown = sample_for_panels(frame, input.scores, kMaxSliceDots);
  Rows rows = shown.rows;
  std::ranges::copy(rows_without_value(input, kMaxFailures), std::back_inserter(rows));
  const std::vector<Axis> axes = chosen_axes(input, rows, kMaxSlices);
  if (axes.empty()) {
    return {.note = std::string(kNoAxes)};
  }
  const Axis values = value_axis(shown.label, shown.values);
  const std::vector<double> percentiles = percentiles_of(shown);
  const std::optional<std::size_t> winner = shown.best_index();
  const Panels panels(axes.size(), 3);
  Figure figure{.note = fmt::format("{} against each parameter; warmer dots are better.{}",
                                    values.name, sampling_note(shown.size(), input.total)),
                .layout = panels.layout()};
  Map scale = percentile_scale(shown);
  scale.set("showscale", false);
  figure.layout.set("coloraxis", std::move(scale));

  for (std::size_t panel = 0; panel < axes.size(); ++panel) {
    const Axis& axis = axes[panel];
    Markers dots;
    Markers failed;
    Markers best;
    List colours;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (std::isnan(axis.values[index])) {
        continue;
      }
      const TrialId trial = frame.rows()[rows[index]].number;
      const bool has_value = index < shown.size();
      Markers& group = !has_value ? failed : index == winner ? best : dots;
      group.add(place_of(axis, index, trial),
                has_value ? shown.values[index] : rug_level(values, input.objective().mode), trial,
                (has_value ? caption(frame, shown, index)
                           : caption(frame, rows[index], input.objective().metric)) +
                    caption_line(axis.name, axis.text_of(axis.values[index])));
      if (&group == &dots) {
        colours.items.emplace_back(percentiles[index]);
      }
    }
    Map trace = dots.trace("trials", kPlainColour, 2 * shown.size());
    put(trace, {{"marker.color", std::move(colours)},
                {"marker.coloraxis", "coloraxis"},
                {"showlegend", false}});
    figure.data.items.emplace_back(Panels::in(panel, std::move(trace)));
    figure.data.items.emplace_back(Panels::in(panel, failed.rug()));
    figure.data.items.emplace_back(Panels::in(panel, best.star(input)));
    figure.value_axes.push_back(
        panels.add_axes(figure.layout, panel, parameter_axis(axis), shared_axis(values)));
  }
  return figure;
}

Figure draw_compared_slices(const ViewInput& input) {
  const TrialFrame* other = input.request.other;
  if (other == nullptr) {
    throw InvalidArgument("a comparison needs another experiment");
  }
  const Scores own = sample_for_panels(input.frame, input.scores, kMaxSliceDots / 2);
  const Scores compared = sample_for_panels(
      *other, compare_at(*other, scores_of(*other, input.objective()), input.level).scores,
      kMaxSliceDots / 2);
  const std::vector<Axis> compared_axes = axes_of(*other, compared.rows);
  std::vector<Axis> axes = chosen_axes(input, own.rows, kMaxSlices);
  std::erase_if(axes, [&](const Axis& axis) {
    return std::ranges::count(compared_axes, axis.name, &Axis::name) == 0;
  });
  if (axes.empty()) {
    return {.note = "No parameter varies in both experiments, among the trials with a value."};
  }
  std::vector<double> all = own.values;
  all.insert(all.end(), compared.values.begin(), compared.values.end());
  const Axis values = value_axis(own.label, all);
  const Panels panels(axes.size(), 3);
  Figure figure{.note = fmt::format("{} against each parameter that both searched.", values.name),
                .layout = panels.layout()};
  put(figure.layout, {{"scattermode", "group"}, {"scattergap", 0.6}});
  for (std::size_t panel = 0; panel < axes.size(); ++panel) {
    const Axis& axis = axes[panel];
    const Axis& counterpart = *std::ranges::find(compared_axes, axis.name, &Axis::name);
    const bool as_text = axis.is_categorical() || counterpart.is_categorical() ||
                         (!axis.levels.empty() && !counterpart.levels.empty());
    figure.data.items.emplace_back(Panels::in(
        panel, compared_dots(input.frame, own, axis, input.frame.name(), kPlainColour, as_text)));
    figure.data.items.emplace_back(
        Panels::in(panel, compared_dots(*other, compared, counterpart, compared_name(input),
                                        kComparedColour, as_text)));
    Map x_axis = parameter_axis({.name = axis.name,
                                 .low = std::min(axis.low, counterpart.low),
                                 .high = std::max(axis.high, counterpart.high),
                                 .is_log = !as_text && axis.is_log && counterpart.low > 0});
    if (as_text) {
      put(x_axis, {{"type", "category"}, {"categoryarray", levels_of_both(axis, counterpart)}});
    }
    figure.value_axes.push_back(
        panels.add_axes(figure.layout, panel, std::move(x_axis), shared_axis(values)));
  }
  return figure;
}

}  // namespace tunewright::analysis
