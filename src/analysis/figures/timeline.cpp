#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analysis/figures/marks.h"
#include "analysis/figures/plotly.h"
#include "analysis/text.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxBars = 1500;
constexpr std::size_t kLongestRequest = 120;

std::vector<TrialTimeline::WorkerSpan> worker_spans_of(const ViewInput& input, std::size_t row) {
  const TrialRow& trial = input.frame.rows()[row];
  if (trial.attempts > 1) {
    return input.frame.timeline(row, input.objective().metric).worker_spans;
  }
  TrialTimeline::WorkerSpan span{trial.worker, trial.started_at};
  if (trial.run_time_s > 0) {
    span.end = trial.started_at + trial.run_time_s;
  }
  return {span};
}

// The trials that have started, most recently changed first.
Rows latest_rows(const TrialFrame& frame, std::size_t& started) {
  Rows rows;
  for (std::size_t row = 0; row < frame.rows().size(); ++row) {
    if (frame.rows()[row].attempts > 0) {
      rows.push_back(row);
    }
  }
  started = rows.size();
  const std::size_t count = std::min(started, kMaxBars);
  std::ranges::partial_sort(rows, rows.begin() + static_cast<std::ptrdiff_t>(count), std::greater(),
                            [&](std::size_t row) { return frame.rows()[row].revision; });
  rows.resize(count);
  return rows;
}

// A dotted line for each request, with a mark above the first worker that says what it was.
void add_requests(const Experiment& experiment, const TimeUnit& unit, Figure& figure) {
  constexpr const char* kColour = "#d97706";
  List times;
  List texts;
  List symbols;
  List lines;
  for (const Fact& fact : experiment.requests()) {
    const auto& outcome = std::get<fact::Steered>(fact.what);
    const double time = fact.time / unit.seconds;
    times.items.emplace_back(time);
    symbols.items.emplace_back(outcome.is_refused ? "x" : "triangle-down");
    texts.items.emplace_back(escaped(shortened(describe(outcome.request), kLongestRequest)) +
                             (outcome.is_refused ? "<br>refused: " : "<br>") +
                             escaped(shortened(outcome.answer, kLongestRequest)));
    lines.items.emplace_back(attributes({{"type", "line"},
                                         {"x0", time},
                                         {"x1", time},
                                         {"yref", "paper"},
                                         {"y0", 0},
                                         {"y1", 1},
                                         {"line.color", kColour},
                                         {"line.width", 1},
                                         {"line.dash", "dot"}}));
  }
  if (!times.items.empty()) {
    const List heights{std::vector<Value>(times.items.size(), -0.6)};
    figure.data.items.emplace_back(attributes({{"type", "scatter"},
                                               {"mode", "markers"},
                                               {"name", "request"},
                                               {"x", times},
                                               {"y", heights},
                                               {"hovertext", texts},
                                               {"hoverinfo", "text"},
                                               {"marker.color", kColour},
                                               {"marker.size", 11},
                                               {"marker.symbol", symbols}}));
    figure.layout.set("shapes", std::move(lines));
  }
}

}  // namespace

Figure draw_timeline(const ViewInput& input) {
  const TrialFrame& frame = input.frame;
  const double now = frame.experiment().elapsed_s();
  const TimeUnit unit(now);
  std::size_t started = 0;
  std::array<Markers, kOutcomes> bars;
  std::array<List, kOutcomes> starts;
  std::size_t trials = 0;
  std::size_t count = 0;
  std::int64_t workers = 0;
  double busy_s = 0;
  for (const std::size_t row : latest_rows(frame, started)) {
    if (count >= 2 * kMaxBars) {
      break;
    }
    ++trials;
    const TrialRow& trial = frame.rows()[row];
    const auto outcome = static_cast<std::size_t>(trial.outcome);
    for (const TrialTimeline::WorkerSpan& span : worker_spans_of(input, row)) {
      const double end =
          span.end.value_or(trial.outcome == TrialOutcome::kRunning ? now : trial.changed_at);
      bars[outcome].add((end - span.start) / unit.seconds, static_cast<double>(span.worker),
                        trial.number,
                        caption(frame, row, input.objective().metric) +
                            caption_line("seconds", brief(end - span.start, 3)));
      starts[outcome].items.emplace_back(span.start / unit.seconds);
      workers = std::max(workers, span.worker + 1);
      busy_s += end - span.start;
      ++count;
    }
  }
  if (count == 0) {
    return {.note = "No trial has started."};
  }

  Figure figure{
      .layout = base_layout(static_cast<int>(std::min<std::int64_t>(120 + (44 * workers), 720)))};
  for (std::size_t index = 0; index < kOutcomes; ++index) {
    if (const auto outcome = static_cast<TrialOutcome>(index); !bars[index].x.empty()) {
      Map trace = bars[index].trace(to_string(outcome), colour_of(outcome), 1);
      trace.erase("mode");
      trace.erase("marker");
      put(trace,
          {{"type", "bar"},
           {"orientation", "h"},
           {"base", std::move(starts[index])},
           {"width", 0.7},
           {"marker.color", colour_of(outcome)},
           {"marker.line.color", "rgba(255,255,255,0.7)"},
           {"marker.line.width", count > 100 * static_cast<std::size_t>(workers) ? 0 : 0.7}});
      figure.data.items.emplace_back(std::move(trace));
    }
  }
  put(figure.layout, {{"barmode", "overlay"},
                      {"showlegend", true},
                      {"xaxis", metric_axis(fmt::format("{} since the start", unit.name), false)},
                      {"xaxis.nticks", 12},
                      {"yaxis", metric_axis("worker", false)},
                      {"yaxis", Map{{"autorange", "reversed"},
                                    {"showgrid", false},
                                    {"tick0", 0},
                                    {"dtick", 1 + (workers / 24)}}}});
  add_requests(frame.experiment(), unit, figure);
  figure.note = "A bar for each stretch that a trial ran on a worker.";
  if (trials < started) {
    figure.note += fmt::format(" Showing the latest {} of {} trials.", with_commas(trials),
                               with_commas(started));
  } else if (now > 0) {
    figure.note += fmt::format(" The workers were busy {:.0f}% of the time.",
                               100 * busy_s / (now * static_cast<double>(workers)));
  }
  return figure;
}

}  // namespace tunewright::analysis
