#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/figures/marks.h"
#include "analysis/figures/plotly.h"
#include "analysis/text.h"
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

// A config with repeats counts from the last of them on, with its mean.
Map best_so_far_line(const TrialFrame& frame, const Scores& scores, std::span<const Ranked> ranking,
                     const HistoryAxis& x_axis, std::string_view name, std::string_view colour) {
  // From the best backwards: each earlier record is the best of what came before the later one.
  std::vector<std::pair<double, double>> records;
  for (std::size_t place = 0; place < ranking.size(); place += ranking[place].repeats) {
    double at = -INFINITY;
    for (const Ranked& repeat : ranking.subspan(place, ranking[place].repeats)) {
      at = std::max(at, x_axis.at(frame.rows()[repeat.trial]));
    }
    if (records.empty() || at < records.back().first) {
      records.emplace_back(at, ranking[place].value);
    }
  }
  std::ranges::reverse(records);
  List x;
  List y;
  for (const std::size_t record : spaced(records.size(), kMaxRecords)) {
    x.items.emplace_back(records[record].first);
    y.items.emplace_back(records[record].second);
  }
  if (!records.empty()) {
    double last = records.back().first;
    for (const std::size_t row : scores.rows) {
      last = std::max(last, x_axis.at(frame.rows()[row]));
    }
    x.items.emplace_back(last);
    y.items.emplace_back(records.back().second);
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
    if (const auto outcome = static_cast<TrialOutcome>(index); !by_outcome[index].x.empty()) {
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
      best_so_far_line(frame, input.scores, input.ranking, x_axis, "best so far", kBestColour));
  Markers best;
  for (const Ranked& ranked : input.leaders(1)) {
    const std::size_t row = frame.row_of(ranked.trial);
    add(best, row, ranked.value);
    if (ranked.repeats > 1) {
      best.texts.back() +=
          caption_line(fmt::format("mean of {} repeats", ranked.repeats), brief(ranked.value));
    }
  }
  figure.data.items.emplace_back(best.star(input));

  set_layout(figure, x_axis, values);
  figure.note = fmt::format(
      "Each dot is a trial's latest {}.{}{}", metric,
      frame.repeat() > 1 ? " The line and the star show the mean of a config's repeats." : "",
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
    figure.data.items.emplace_back(best_so_far_line(frame, scores, frame.ranking(input.objective()),
                                                    x_axis, escaped(name), colour));
  };
  add(input.frame, input.scores, input.frame.name(), kPlainColour);
  add(*other, compared, compared_name(input), kComparedColour);
  set_layout(figure, x_axis, value_axis(metric, all));
  figure.note = fmt::format("Each dot is a trial's latest {}; the lines follow the best.", metric);
  return figure;
}

}  // namespace tunewright::analysis
