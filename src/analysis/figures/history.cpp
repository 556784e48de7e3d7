#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "analysis/figures/marks.h"
#include "analysis/figures/plotly.h"
#include "tunewright/error.h"

// The best value over trials or time, of one experiment or two.
namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxDots = 1200;
constexpr std::size_t kHistoryLeaders = 30;
constexpr std::size_t kMaxRecords = 500;

// Where a trial stands along the x axis.
class HistoryAxis {
 public:
  HistoryAxis(Figure& figure, const FigureRequest& request, double elapsed_s)
      : is_time_(choose(figure, "x", request.x, {"trial", "time"}, 0) == 1), unit_(elapsed_s) {}

  [[nodiscard]] double at(const TrialRow& trial) const {
    return is_time_ ? trial.changed_at / unit_.seconds : static_cast<double>(trial.number);
  }
  [[nodiscard]] Map axis() const {
    Map axis =
        metric_axis(is_time_ ? fmt::format("{} since the start", unit_.name) : "trial", false);
    put(axis, {{"showgrid", false}, {"tickformat", ",~g"}, {"nticks", 10}});
    return axis;
  }

 private:
  bool is_time_;
  TimeUnit unit_;
};

Map best_so_far_line(const TrialFrame& frame, const Scores& scores, const HistoryAxis& x_axis,
                     std::string_view name, std::string_view colour) {
  const auto x_of = [&](std::size_t index) { return x_axis.at(frame.rows()[scores.rows[index]]); };
  const auto score = [&](std::size_t index) {
    return score_of(scores.values[index], scores.objective.mode);
  };
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, x_of);
  std::vector<std::size_t> records;
  for (const std::size_t index : order) {
    if (frame.rows()[scores.rows[index]].is_feasible &&
        (records.empty() || score(index) > score(records.back()))) {
      records.push_back(index);
    }
  }
  List x;
  List y;
  for (const std::size_t record : spaced(records.size(), kMaxRecords)) {
    x.items.emplace_back(x_of(records[record]));
    y.items.emplace_back(scores.values[records[record]]);
  }
  if (!records.empty()) {
    x.items.emplace_back(x_of(order.back()));
    y.items.emplace_back(scores.values[records.back()]);
  }
  return attributes({{"type", "scatter"},
                     {"mode", "lines"},
                     {"name", name},
                     {"legendgroup", name},
                     {"x", std::move(x)},
                     {"y", std::move(y)},
                     {"hoverinfo", "skip"},
                     {"line", Map{{"shape", "hv"}, {"color", colour}, {"width", 2.5}}}});
}

void set_layout(Figure& figure, const HistoryAxis& x_axis, const Axis& values) {
  figure.layout = base_layout(380);
  put(figure.layout,
      {{"xaxis", x_axis.axis()}, {"yaxis", metric_axis(values.name, values.is_log)}});
  figure.value_axes = {"yaxis"};
}

}  // namespace

Figure draw_history(const ViewInput& input) {
  const TrialFrame& frame = input.frame;
  const std::string& metric = input.objective().metric;
  Figure figure;
  const HistoryAxis x_axis(figure, input.request, frame.experiment().elapsed_s());
  const Scores shown = input.scores.sample(kMaxDots, kHistoryLeaders);
  const Axis values = value_axis(metric, shown.values);
  const auto add = [&](Markers& dots, std::size_t row, double value) {
    const TrialRow& trial = frame.rows()[row];
    dots.add(x_axis.at(trial), value, trial.number, full_caption(frame, row, metric));
  };

  std::array<Markers, kOutcomes> by_outcome;
  for (std::size_t index = 0; index < shown.size(); ++index) {
    const std::size_t row = shown.rows[index];
    add(by_outcome[static_cast<std::size_t>(frame.rows()[row].outcome)], row, shown.values[index]);
  }
  for (std::size_t index = 0; index < kOutcomes; ++index) {
    if (const auto outcome = static_cast<Outcome>(index); !by_outcome[index].x.empty()) {
      figure.data.items.emplace_back(
          by_outcome[index].trace(to_string(outcome), colour_of(outcome), shown.size()));
    }
  }
  Markers failed;
  for (const std::size_t row : rows_without_value(input, kMaxDots / 4)) {
    add(failed, row, rug_level(values, input.objective().mode));
  }
  if (!failed.x.empty()) {
    figure.data.items.emplace_back(failed.rug());
  }
  figure.data.items.emplace_back(
      best_so_far_line(frame, input.scores, x_axis, "best so far", kBestColour));
  Markers best;
  const std::size_t winner = shown.best(1).front();
  add(best, shown.rows[winner], shown.values[winner]);
  figure.data.items.emplace_back(best.star());

  set_layout(figure, x_axis, values);
  figure.note = fmt::format("Each dot is a trial's latest {}.{}", metric,
                            sampling_note(shown.size(), input.scores.size()));
  return figure;
}

Figure draw_comparison(const ViewInput& input) {
  const TrialFrame* other = input.request.other;
  if (other == nullptr) {
    throw InvalidArgument("a comparison needs another experiment");
  }
  const std::string& metric = input.objective().metric;
  const Scores compared = scores_of(*other, input.objective());
  if (compared.size() == 0) {
    return {.note = fmt::format("No trial of {} has a finite value of {}.", other->name(), metric)};
  }
  Figure figure;
  const HistoryAxis x_axis(
      figure, input.request,
      std::max(input.frame.experiment().elapsed_s(), other->experiment().elapsed_s()));
  std::vector<double> all;
  const auto add = [&](const TrialFrame& frame, const Scores& scores, const std::string& name,
                       std::string_view colour) {
    const Scores shown = scores.sample(kMaxDots / 2, kHistoryLeaders);
    Markers dots;
    for (std::size_t index = 0; index < shown.size(); ++index) {
      const TrialRow& trial = frame.rows()[shown.rows[index]];
      dots.add(x_axis.at(trial), shown.values[index], trial.number,
               full_caption(frame, shown.rows[index], metric));
    }
    all.insert(all.end(), shown.values.begin(), shown.values.end());
    Map trace = dots.trace(escaped(name), colour, kMaxDots);
    trace.erase("customdata");
    put(trace, {{"showlegend", false}, {"marker.opacity", 0.4}, {"marker.size", 6}});
    figure.data.items.emplace_back(std::move(trace));
    figure.data.items.emplace_back(best_so_far_line(frame, scores, x_axis, escaped(name), colour));
  };
  add(input.frame, input.scores, input.frame.name(), kPlainColour);
  add(*other, compared, compared_name(input), kComparedColour);
  set_layout(figure, x_axis, value_axis(metric, all));
  figure.note = fmt::format("Each dot is a trial's latest {}; the lines follow the best.", metric);
  return figure;
}

}  // namespace tunewright::analysis
