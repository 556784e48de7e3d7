#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/figures/marks.h"
#include "analysis/figures/plotly.h"

// Metrics over the course of trials.
namespace tunewright::analysis {
namespace {

constexpr std::size_t kMostCurves = 120;
constexpr std::size_t kLeadingCurves = 15;
constexpr std::size_t kMostRunning = 32;
constexpr std::size_t kMostPoints = 150;             // of each
constexpr std::int64_t kMostCurveResults = 500'000;  // to read
constexpr std::size_t kMostTrialPanels = 8;
constexpr std::size_t kMostTrialPoints = 400;
constexpr int kTrialRowHeight = 210;

// The best first, then those that run, then a sample; as many as can be read quickly.
Rows rows_to_draw(const Subject& subject) {
  const std::vector<TrialRow>& trials = subject.survey.rows();
  Rows wanted;
  for (const std::size_t index : subject.scores.best(kLeadingCurves)) {
    wanted.push_back(subject.scores.rows[index]);
  }
  for (const std::size_t row : subject.scores.rows) {
    if (trials[row].fate == Outcome::kRunning && wanted.size() < kLeadingCurves + kMostRunning) {
      wanted.push_back(row);
    }
  }
  std::ranges::copy(subject.scores.sample(kMostCurves).rows, std::back_inserter(wanted));
  std::ranges::copy(valueless(subject, kLeadingCurves), std::back_inserter(wanted));
  Rows rows;
  std::int64_t results = 0;
  for (const std::size_t row : wanted) {
    if (results < kMostCurveResults && trials[row].results > 0 &&
        std::ranges::count(rows, row) == 0) {
      rows.push_back(row);
      results += trials[row].results;
    }
  }
  return rows;
}

// Broken where the progress winds back, as when a trial goes on from another's checkpoint.
Map line_of(const std::vector<TrialTimeline::Mark>& marks, std::vector<double>& all_values,
            std::size_t most_points) {
  List x;
  List y;
  double before = -INFINITY;
  for (const std::size_t index : spaced(marks.size(), most_points)) {
    const TrialTimeline::Mark& mark = marks[index];
    if (std::exchange(before, mark.progress) >= mark.progress) {
      x.items.emplace_back();
      y.items.emplace_back();
    }
    x.items.emplace_back(mark.progress);
    y.items.emplace_back(mark.value);
    all_values.push_back(mark.value);
  }
  return {{"type", "scatter"},
          {"mode", "lines"},
          {"x", std::move(x)},
          {"y", std::move(y)},
          {"showlegend", false},
          {"hovertemplate", "<b>%{fullData.name}</b><br>%{y:.4~g} at %{x}<extra></extra>"}};
}

Map end_marks(const Dots& dots, Outcome fate) {
  Map trace = dots.trace(to_string(fate), colour_of(fate), 1);
  const bool is_cut = fate == Outcome::kStoppedEarly || fate == Outcome::kFailed;
  put(trace, {{"marker.size", is_cut ? 8 : 6}, {"marker.symbol", is_cut ? "x" : "circle"}});
  return trace;
}

}  // namespace

Figure draw_curves(const Subject& subject) {
  const TrialFrame& survey = subject.survey;
  const std::string& metric = subject.objective().metric;
  const Rows rows = rows_to_draw(subject);
  Figure figure{.layout = base_layout(540), .value_axes = {"yaxis"}};
  std::array<Dots, kFates> ends;
  Dots best;
  std::vector<double> values;
  std::size_t longest = 0;
  // In reverse, so that the best are drawn on top.
  for (std::size_t place = rows.size(); place-- > 0;) {
    const TrialRow& trial = survey.rows()[rows[place]];
    const std::vector<TrialTimeline::Mark>& marks = survey.course(rows[place], metric).marks;
    const auto last =
        std::find_if(marks.rbegin(), marks.rend(),
                     [](const TrialTimeline::Mark& mark) { return std::isfinite(mark.value); });
    if (last == marks.rend()) {
      continue;
    }
    longest = std::max(longest, marks.size());
    const bool is_best = place == 0;
    Map line = line_of(marks, values, kMostPoints);
    put(line, {{"name", escaped(trial.id)},
               {"meta", trial.number},
               {"legendgroup", is_best ? "best" : to_string(trial.fate)},
               {"opacity", is_best                                ? 1
                           : trial.fate == Outcome::kStoppedEarly ? 0.45
                                                                  : 0.65},
               {"line.color", is_best ? kBestColour : colour_of(trial.fate)},
               {"line.width", is_best ? 3 : 1.3}});
    figure.data.items.emplace_back(std::move(line));
    (is_best ? best : ends[static_cast<std::size_t>(trial.fate)])
        .add(last->progress, last->value, trial.number, full_caption(survey, rows[place], metric));
  }
  if (longest < 2) {
    return {.note = fmt::format("No trial has reported {} more than once.", metric)};
  }
  for (std::size_t fate = 0; fate < kFates; ++fate) {
    if (!ends[fate].x.empty()) {
      figure.data.items.emplace_back(end_marks(ends[fate], static_cast<Outcome>(fate)));
    }
  }
  figure.data.items.emplace_back(best.star());
  put(figure.layout, {{"xaxis", metric_axis(survey.progress_key(), false)},
                      {"xaxis.showgrid", false},
                      {"xaxis.nticks", 12},
                      {"yaxis", metric_axis(metric, value_axis(metric, values).is_log)}});
  figure.note = "A line for each trial; a cross marks where it was stopped or failed." +
                sampling_note(rows.size(), subject.scores.size());
  return figure;
}

Figure draw_trial(const TrialFrame& survey, std::span<const Step> steps) {
  std::vector<std::pair<std::string, std::vector<TrialTimeline::Mark>>> curves;
  for (const MetricColumn& metric : survey.metrics()) {
    std::vector<TrialTimeline::Mark> marks;
    for (const Step& step : steps) {
      if (const std::optional<double> value = step.result->number(metric.name)) {
        const std::optional<double> progress = step.result->number(survey.progress_key());
        marks.push_back({0, progress.value_or(static_cast<double>(step.position)), *value});
      }
    }
    if (marks.size() > 1) {
      curves.emplace_back(metric.name, std::move(marks));
    }
    if (curves.size() == kMostTrialPanels) {
      break;
    }
  }
  Figure figure{.title = "Metrics"};
  if (curves.empty()) {
    return figure;
  }
  const Panels panels(curves.size(), 2, kTrialRowHeight);
  figure.layout = panels.layout();
  put(figure.layout, {{"margin.t", 16}});
  for (std::size_t panel = 0; panel < curves.size(); ++panel) {
    const auto& [metric, marks] = curves[panel];
    std::vector<double> values;
    Map line = line_of(marks, values, kMostTrialPoints);
    put(line, {{"name", escaped(metric)},
               {"mode", marks.size() > 40 ? "lines" : "lines+markers"},
               {"line.color", kPlainColour}});
    figure.data.items.emplace_back(Panels::in(panel, std::move(line)));
    figure.value_axes.push_back(
        panels.frame(figure.layout, panel, metric_axis(survey.progress_key(), false),
                     metric_axis(metric, value_axis(metric, values).is_log)));
  }
  return figure;
}

}  // namespace tunewright::analysis
