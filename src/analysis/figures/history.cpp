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

constexpr std::size_t kMostDots = 1200;
constexpr std::size_t kHistoryLeaders = 30;
constexpr std::size_t kMostRecords = 500;

// Where a trial stands along the x axis.
class Clock {
 public:
  Clock(Figure& figure, const FigureRequest& request, double elapsed_s)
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

Map record_line(const TrialFrame& survey, const Scores& scores, const Clock& clock,
                std::string_view name, std::string_view colour) {
  const auto x_of = [&](std::size_t index) { return clock.at(survey.rows()[scores.rows[index]]); };
  const auto score = [&](std::size_t index) {
    return score_of(scores.values[index], scores.objective.mode);
  };
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, x_of);
  std::vector<std::size_t> records;
  for (const std::size_t index : order) {
    if (survey.rows()[scores.rows[index]].is_feasible &&
        (records.empty() || score(index) > score(records.back()))) {
      records.push_back(index);
    }
  }
  List x;
  List y;
  for (const std::size_t record : spaced(records.size(), kMostRecords)) {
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

void frame(Figure& figure, const Clock& clock, const Axis& values) {
  figure.layout = base_layout(380);
  put(figure.layout, {{"xaxis", clock.axis()}, {"yaxis", metric_axis(values.name, values.is_log)}});
  figure.value_axes = {"yaxis"};
}

}  // namespace

Figure draw_history(const Subject& subject) {
  const TrialFrame& survey = subject.survey;
  const std::string& metric = subject.objective().metric;
  Figure figure;
  const Clock clock(figure, subject.request, survey.experiment().elapsed_s());
  const Scores shown = subject.scores.sample(kMostDots, kHistoryLeaders);
  const Axis values = value_axis(metric, shown.values);
  const auto add = [&](Dots& dots, std::size_t row, double value) {
    const TrialRow& trial = survey.rows()[row];
    dots.add(clock.at(trial), value, trial.number, full_caption(survey, row, metric));
  };

  std::array<Dots, kFates> by_fate;
  for (std::size_t index = 0; index < shown.size(); ++index) {
    const std::size_t row = shown.rows[index];
    add(by_fate[static_cast<std::size_t>(survey.rows()[row].fate)], row, shown.values[index]);
  }
  for (std::size_t index = 0; index < kFates; ++index) {
    if (const auto fate = static_cast<Outcome>(index); !by_fate[index].x.empty()) {
      figure.data.items.emplace_back(
          by_fate[index].trace(to_string(fate), colour_of(fate), shown.size()));
    }
  }
  Dots failed;
  for (const std::size_t row : valueless(subject, kMostDots / 4)) {
    add(failed, row, rug_level(values, subject.objective().mode));
  }
  if (!failed.x.empty()) {
    figure.data.items.emplace_back(failed.rug());
  }
  figure.data.items.emplace_back(
      record_line(survey, subject.scores, clock, "best so far", kBestColour));
  Dots best;
  const std::size_t winner = shown.best(1).front();
  add(best, shown.rows[winner], shown.values[winner]);
  figure.data.items.emplace_back(best.star());

  frame(figure, clock, values);
  figure.note = fmt::format("Each dot is a trial's latest {}.{}", metric,
                            sampling_note(shown.size(), subject.scores.size()));
  return figure;
}

Figure draw_comparison(const Subject& subject) {
  const TrialFrame* other = subject.request.other;
  if (other == nullptr) {
    throw InvalidArgument("a comparison needs another experiment");
  }
  const std::string& metric = subject.objective().metric;
  const Scores rival = scores_of(*other, subject.objective());
  if (rival.size() == 0) {
    return {.note = fmt::format("No trial of {} has a finite value of {}.", other->name(), metric)};
  }
  Figure figure;
  const Clock clock(
      figure, subject.request,
      std::max(subject.survey.experiment().elapsed_s(), other->experiment().elapsed_s()));
  std::vector<double> all;
  const auto add = [&](const TrialFrame& survey, const Scores& scores, const std::string& name,
                       std::string_view colour) {
    const Scores shown = scores.sample(kMostDots / 2, kHistoryLeaders);
    Dots dots;
    for (std::size_t index = 0; index < shown.size(); ++index) {
      const TrialRow& trial = survey.rows()[shown.rows[index]];
      dots.add(clock.at(trial), shown.values[index], trial.number,
               full_caption(survey, shown.rows[index], metric));
    }
    all.insert(all.end(), shown.values.begin(), shown.values.end());
    Map trace = dots.trace(escaped(name), colour, kMostDots);
    trace.erase("customdata");
    put(trace, {{"showlegend", false}, {"marker.opacity", 0.4}, {"marker.size", 6}});
    figure.data.items.emplace_back(std::move(trace));
    figure.data.items.emplace_back(record_line(survey, scores, clock, escaped(name), colour));
  };
  add(subject.survey, subject.scores, subject.survey.name(), kPlainColour);
  add(*other, rival, rival_name(subject), kRivalColour);
  frame(figure, clock, value_axis(metric, all));
  figure.note = fmt::format("Each dot is a trial's latest {}; the lines follow the best.", metric);
  return figure;
}

}  // namespace tunewright::analysis
