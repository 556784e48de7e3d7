#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/figures/marks.h"
#include "analysis/figures/plotly.h"

// Learning curves: metrics against the trials' progress.
namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxCurves = 120;
constexpr std::size_t kLeadingCurves = 15;
constexpr std::size_t kMaxRunning = 32;
constexpr std::size_t kMaxPoints = 150;             // per curve
constexpr std::int64_t kMaxCurveResults = 500'000;  // the most results read
constexpr std::size_t kMaxTrialPanels = 8;
constexpr std::size_t kMaxTrialPoints = 400;
constexpr int kTrialRowHeight = 210;

// The best trials, then the running ones, then a sample, until there are too many results to read.
Rows rows_to_draw(const ViewInput& input) {
  const std::vector<TrialRow>& trials = input.frame.rows();
  Rows wanted;
  for (const Ranked& ranked : input.leaders(kLeadingCurves)) {
    wanted.push_back(input.frame.row_of(ranked.trial));
  }
  for (const std::size_t row : input.scores.rows) {
    if (trials[row].outcome == TrialOutcome::kRunning &&
        wanted.size() < kLeadingCurves + kMaxRunning) {
      wanted.push_back(row);
    }
  }
  std::ranges::copy(input.scores.sample(kMaxCurves).rows, std::back_inserter(wanted));
  std::ranges::copy(rows_without_value(input, kLeadingCurves), std::back_inserter(wanted));
  Rows rows;
  std::int64_t results = 0;
  for (const std::size_t row : wanted) {
    if (results < kMaxCurveResults && trials[row].results > 0 &&
        std::ranges::count(rows, row) == 0) {
      rows.push_back(row);
      results += trials[row].results;
    }
  }
  return rows;
}

struct MetricCurve {
  struct Point {
    double progress = 0;
    double value = 0;
  };

  std::string metric;
  std::vector<Point> points;
};

// Of the frame's first metrics that the trial has reported more than once.
std::vector<MetricCurve> trial_curves(const TrialFrame& frame, TrialId number) {
  std::vector<MetricCurve> curves;
  for (const MetricColumn& metric : frame.metrics()) {
    curves.push_back({metric.name});
  }
  frame.experiment().visit_history(number, [&](const Step& step) {
    const double progress =
        step.result->number(frame.progress_key()).value_or(static_cast<double>(step.position));
    std::size_t seen = 0;
    for (std::size_t drawn = 0; seen < curves.size() && drawn < kMaxTrialPanels; ++seen) {
      MetricCurve& curve = curves[seen];
      if (const std::optional<double> value = step.result->number(curve.metric)) {
        curve.points.push_back({progress, *value});
      }
      drawn += curve.points.size() > 1 ? 1 : 0;
    }
    curves.resize(seen);  // the later metrics can no longer get a panel
  });
  std::erase_if(curves, [](const MetricCurve& curve) { return curve.points.size() < 2; });
  return curves;
}

// The line has a gap where progress goes back, as when a trial loads another's checkpoint.
template <typename Point>
Map line_of(const std::vector<Point>& points, std::vector<double>& all_values,
            std::size_t most_points) {
  List x;
  List y;
  double before = -INFINITY;
  for (const std::size_t index : spaced(points.size(), most_points)) {
    const Point& point = points[index];
    if (std::exchange(before, point.progress) >= point.progress) {
      x.items.emplace_back();
      y.items.emplace_back();
    }
    x.items.emplace_back(point.progress);
    y.items.emplace_back(point.value);
    all_values.push_back(point.value);
  }
  return {{"type", "scatter"},
          {"mode", "lines"},
          {"x", std::move(x)},
          {"y", std::move(y)},
          {"showlegend", false},
          {"hovertemplate", "<b>%{fullData.name}</b><br>%{y:.4~g} at %{x}<extra></extra>"}};
}

Map end_marks(const Markers& dots, TrialOutcome outcome) {
  Map trace = dots.trace(to_string(outcome), colour_of(outcome), 1);
  const bool is_cut = outcome == TrialOutcome::kStoppedEarly || outcome == TrialOutcome::kFailed;
  put(trace, {{"marker.size", is_cut ? 8 : 6}, {"marker.symbol", is_cut ? "x" : "circle"}});
  return trace;
}

}  // namespace

Figure draw_curves(const ViewInput& input) {
  const TrialFrame& frame = input.frame;
  const std::string& metric = input.objective().metric;
  const Rows rows = rows_to_draw(input);
  Figure figure{.layout = base_layout(540), .value_axes = {"yaxis"}};
  std::array<Markers, kOutcomes> ends;
  Markers best;
  std::vector<double> values;
  std::size_t longest = 0;
  // In reverse, so that the best are drawn on top.
  for (std::size_t place = rows.size(); place-- > 0;) {
    const TrialRow& trial = frame.rows()[rows[place]];
    const std::vector<TrialTimeline::Point>& points = frame.timeline(rows[place], metric).points;
    const auto last =
        std::find_if(points.rbegin(), points.rend(),
                     [](const TrialTimeline::Point& point) { return std::isfinite(point.value); });
    if (last == points.rend()) {
      continue;
    }
    longest = std::max(longest, points.size());
    const bool is_best = rows[place] == input.scores.best_row;
    Map line = line_of(points, values, kMaxPoints);
    put(line, {{"name", escaped(trial.id)},
               {"meta", trial.number},
               {"legendgroup", is_best ? "best" : to_string(trial.outcome)},
               {"opacity", is_best                                        ? 1
                           : trial.outcome == TrialOutcome::kStoppedEarly ? 0.45
                                                                          : 0.65},
               {"line.color", is_best ? kBestColour : colour_of(trial.outcome)},
               {"line.width", is_best ? 3 : 1.3}});
    figure.data.items.emplace_back(std::move(line));
    (is_best ? best : ends[static_cast<std::size_t>(trial.outcome)])
        .add(last->progress, last->value, trial.number, full_caption(frame, rows[place], metric));
  }
  if (longest < 2) {
    return {.note = fmt::format("No trial has reported {} more than once.", metric)};
  }
  for (std::size_t outcome = 0; outcome < kOutcomes; ++outcome) {
    if (!ends[outcome].x.empty()) {
      figure.data.items.emplace_back(end_marks(ends[outcome], static_cast<TrialOutcome>(outcome)));
    }
  }
  figure.data.items.emplace_back(best.star(input));
  put(figure.layout, {{"xaxis", metric_axis(frame.progress_key(), false)},
                      {"xaxis.showgrid", false},
                      {"xaxis.nticks", 12},
                      {"yaxis", metric_axis(metric, value_axis(metric, values).is_log)}});
  figure.note = "A line for each trial; a cross marks where it was stopped or failed." +
                sampling_note(rows.size(), input.scores.size());
  return figure;
}

Figure draw_trial(const TrialFrame& frame, TrialId number) {
  const std::vector<MetricCurve> curves = trial_curves(frame, number);
  Figure figure{.title = "Metrics"};
  if (curves.empty()) {
    return figure;
  }
  const Panels panels(curves.size(), 2, kTrialRowHeight);
  figure.layout = panels.layout();
  put(figure.layout, {{"margin.t", 16}});
  for (std::size_t panel = 0; panel < curves.size(); ++panel) {
    const auto& [metric, points] = curves[panel];
    std::vector<double> values;
    Map line = line_of(points, values, kMaxTrialPoints);
    put(line, {{"name", escaped(metric)},
               {"mode", points.size() > 40 ? "lines" : "lines+markers"},
               {"line.color", kPlainColour}});
    figure.data.items.emplace_back(Panels::in(panel, std::move(line)));
    figure.value_axes.push_back(
        panels.add_axes(figure.layout, panel, metric_axis(frame.progress_key(), false),
                        metric_axis(metric, value_axis(metric, values).is_log)));
  }
  return figure;
}

}  // namespace tunewright::analysis
