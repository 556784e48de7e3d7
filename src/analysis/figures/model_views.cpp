#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/figures/marks.h"
#include "analysis/figures/plotly.h"
#include "analysis/forest.h"
#include "analysis/importance.h"
#include "analysis/text.h"

// The views that show a model of the trials: importance and contours.
namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxBars = 25;
constexpr std::size_t kLongestName = 32;
constexpr double kPoorFit = 0.25;

constexpr std::size_t kMaxContourTrials = 1000;
constexpr std::size_t kContourLeaders = 20;
constexpr std::size_t kContourTrees = 40;
constexpr std::size_t kGridSize = 25;
constexpr std::size_t kBackgrounds = 16;

Map bars(std::span<const Importance::Share> shares, bool is_alone) {
  List widths;
  List places;
  List texts;
  List captions;
  for (const Importance::Share& share : shares) {
    places.items.emplace_back(places.items.size());
    widths.items.emplace_back(is_alone ? share.alone : share.total - share.alone);
    const bool is_tiny = share.total < 0.005;
    texts.items.emplace_back(is_alone  ? ""
                             : is_tiny ? " &lt;1%"
                                       : fmt::format(" {:.0f}%", 100 * share.total));
    captions.items.emplace_back(fmt::format(
        "<b>{}</b>: {:.1f}%<br>alone: {:.1f}%<br>with others: {:.1f}%", escaped(share.parameter),
        100 * share.total, 100 * share.alone, 100 * (share.total - share.alone)));
  }
  return attributes({{"type", "bar"},
                     {"orientation", "h"},
                     {"name", is_alone ? "alone" : "with other parameters"},
                     {"x", std::move(widths)},
                     {"y", std::move(places)},
                     {"text", std::move(texts)},
                     {"textposition", "outside"},
                     {"cliponaxis", false},
                     {"hovertext", std::move(captions)},
                     {"hoverinfo", "text"},
                     {"marker.line.width", 0},
                     {"marker.color", is_alone ? kPlainColour : "rgba(99,102,241,0.4)"}});
}

// The parameters' names, the most important first.
std::vector<std::string> by_importance(const ViewInput& input, const std::vector<Axis>& axes) {
  std::vector<std::string> names(axes.size());
  std::ranges::transform(axes, names.begin(), &Axis::name);
  if (const auto importance = importance_of(input.frame, input.scores)) {
    const std::vector<Importance::Share>& shares = importance->shares;
    std::ranges::stable_sort(names, {}, [&](const std::string& name) {
      return std::ranges::find(shares, name, &Importance::Share::parameter) - shares.begin();
    });
  }
  return names;
}

std::vector<double> grid_along(const Axis& axis) {
  if (axis.is_categorical()) {
    return axis.levels;
  }
  std::vector<double> grid;
  for (std::size_t step = 0; step < kGridSize; ++step) {
    grid.push_back(axis.from_unit(static_cast<double>(step) / (kGridSize - 1)));
  }
  return grid;
}

// Partial dependence (Friedman 2001), with the other parameters as some of the trials had them.
Map surface(const std::vector<Axis>& axes, std::size_t x, std::size_t y,
            std::span<const double> percentiles, const Value& colours) {
  const Forest forest(axes, percentiles, kContourTrees);
  std::vector<std::vector<double>> points;
  for (const std::size_t trial : spaced(percentiles.size(), axes.size() > 2 ? kBackgrounds : 1)) {
    points.push_back(forest.point_of(trial));
  }
  const std::vector<double> columns = grid_along(axes[x]);
  const std::vector<double> rows = grid_along(axes[y]);
  List heights;
  for (const double row : rows) {
    List line;
    for (const double column : columns) {
      double sum = 0;
      for (std::vector<double>& point : points) {
        point[x] = forest.coordinate(x, column);
        point[y] = forest.coordinate(y, row);
        sum += forest.predict(point);
      }
      line.items.emplace_back(std::round(1e4 * sum / static_cast<double>(points.size())) / 1e4);
    }
    heights.items.emplace_back(std::move(line));
  }
  // Plotly cannot share a colour axis between contours and dots.
  Map trace{{"type", "heatmap"},
            {"x", list_of(columns)},
            {"y", list_of(rows)},
            {"z", std::move(heights)},
            {"zmin", 0},
            {"zmax", 1},
            {"colorscale", colours},
            {"showscale", false},
            {"opacity", 0.6},
            {"hoverinfo", "skip"}};
  if (!axes[x].is_categorical() && !axes[y].is_categorical()) {
    put(trace, {{"type", "contour"},
                {"contours", Map{{"start", 0}, {"end", 1}, {"size", 0.05}}},
                {"line", Map{{"width", 0.5}, {"color", "rgba(255,255,255,0.5)"}}}});
  }
  return trace;
}

}  // namespace

Figure draw_importance(const ViewInput& input) {
  const std::string& metric = input.scores.label;
  std::optional<Importance> importance = importance_of(input.frame, input.scores);
  if (!importance) {
    return {.note = fmt::format(
                "Importance needs at least {} trials that differ in their parameters and "
                "in {}.",
                kMinForImportance, metric)};
  }
  std::vector<Importance::Share>& shares = importance->shares;
  shares.resize(std::min(shares.size(), kMaxBars));
  List names;
  for (const Importance::Share& share : shares) {
    names.items.emplace_back(escaped(shortened(share.parameter, kLongestName)));
  }
  const auto count = static_cast<int>(shares.size());
  Figure figure{
      .note = fmt::format(
          "Each parameter's share of the variation in {}, by a model of {} trials that explains "
          "{:.0f}% of it.{}",
          metric, with_commas(importance->trials), 100 * importance->explained,
          importance->explained < kPoorFit ? " That is little: do not rely on this order." : ""),
      .data = {{bars(shares, true), bars(shares, false)}},
      .layout = base_layout(44 + (count * std::clamp(310 / count, 28, 56)))};
  put(figure.layout, {{"barmode", "stack"},
                      {"bargap", 0.35},
                      {"margin.b", 8},
                      {"xaxis.visible", false},
                      {"xaxis.range", List{{0, 1.15 * shares.front().total}}},
                      {"yaxis", Map{{"autorange", "reversed"},
                                    {"tickvals", figure.data.items[0].as_map()["y"]},
                                    {"ticktext", std::move(names)},
                                    {"ticks", "outside"},
                                    {"tickcolor", "rgba(0,0,0,0)"},
                                    {"showgrid", false},
                                    {"zeroline", false},
                                    {"automargin", true}}}});
  return figure;
}

Figure draw_contour(const ViewInput& input) {
  const Scores shown = input.scores.sample(kMaxContourTrials, kContourLeaders);
  const std::vector<Axis> axes = axes_of(input.frame, shown.rows);
  if (axes.size() < 2) {
    return {.note = "A contour needs two parameters that vary among the trials with a value."};
  }
  Figure figure{.layout = base_layout(500)};
  const FigureRequest& request = input.request;
  const std::vector<std::string> names = by_importance(input, axes);
  const auto axis_at = [&](std::size_t choice) {
    return static_cast<std::size_t>(std::ranges::find(axes, names[choice], &Axis::name) -
                                    axes.begin());
  };
  const std::size_t first = choose(figure, "x", request.x, names, request.y == names[0] ? 1 : 0);
  const std::size_t x = axis_at(first);
  const std::size_t y = axis_at(choose(figure, "y", request.y, names, first == 0 ? 1 : 0));
  if (x == y) {
    figure.note = "A contour needs two different parameters.";
    return figure;
  }

  const std::vector<double> percentiles = percentiles_of(shown);
  const std::optional<std::size_t> winner = shown.best_index();
  Markers dots;
  Markers best;
  for (std::size_t index = 0; index < shown.size(); ++index) {
    const auto add = [&](Markers& group) {
      group.add(axes[x].values[index], axes[y].values[index],
                input.frame.rows()[shown.rows[index]].number,
                full_caption(input.frame, shown, index));
    };
    add(dots);
    if (index == winner) {
      add(best);
    }
  }
  Map trace = dots.trace("trials", kPlainColour, shown.size());
  put(trace,
      {{"cliponaxis", false},
       {"marker", Map{{"color", list_of(percentiles)}, {"coloraxis", "coloraxis"}, {"opacity", 1}}},
       {"marker.line", Map{{"color", "rgba(255,255,255,0.85)"}, {"width", 0.8}}}});
  const Map scale = percentile_scale(shown);
  figure.data = {
      {surface(axes, x, y, percentiles, scale["colorscale"]), std::move(trace), best.star(input)}};
  const auto framed = [](const Axis& axis) {
    const double margin = axis.is_categorical() ? 0.5 : 0;
    const auto end = [&](double value) { return axis.is_log ? std::log10(value) : value; };
    Map map = parameter_axis(axis);
    put(map, {{"showgrid", false},
              {"ticks", "outside"},
              {"tickcolor", "rgba(0,0,0,0)"},
              {"range", List{{end(axis.low) - margin, end(axis.high) + margin}}}});
    return map;
  };
  put(figure.layout, {{"xaxis", framed(axes[x])},
                      {"yaxis", framed(axes[y])},
                      {"coloraxis", scale},
                      {"showlegend", false},
                      {"margin.t", 16}});
  figure.note = fmt::format(
      "Dots are trials. The background is a model's estimate of {}, averaged over the other "
      "parameters.{}{}",
      shown.label, winner && input.ranking.front().has_failed ? " The starred trial failed." : "",
      sampling_note(shown.size(), input.total));
  return figure;
}

}  // namespace tunewright::analysis
