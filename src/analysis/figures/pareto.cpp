#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/figures/marks.h"
#include "analysis/figures/plotly.h"
#include "analysis/text.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxDominated = 1500;
constexpr std::size_t kMaxOnFront = 500;

Map objective_axis(const Objective& objective, std::span<const double> values) {
  return metric_axis(fmt::format("{} ({} is better)", objective.metric,
                                 objective.mode == Mode::kMin ? "lower" : "higher"),
                     value_axis({}, values).is_log);
}

}  // namespace

Figure draw_pareto(const ViewInput& input) {
  const TrialFrame& frame = input.frame;
  std::vector<std::string> names(frame.metrics().size());
  std::ranges::transform(frame.metrics(), names.begin(), &MetricColumn::name);
  if (names.size() < 2) {
    return {.note = "A Pareto front needs two metrics."};
  }
  Figure figure{.layout = base_layout(520)};
  const FigureRequest& request = input.request;
  const std::size_t first = choose(figure, "x", request.x, names, request.y == names[0] ? 1 : 0);
  const MetricColumn& x = frame.metrics()[first];
  const MetricColumn& y =
      frame.metrics()[choose(figure, "y", request.y, names, first == 0 ? 1 : 0)];
  const Objective across = choose_objective(frame, x.name, {}).value();
  const Objective upward = choose_objective(frame, y.name, {}).value();
  std::vector<Objective> objectives = frame.experiment().objectives();
  if (std::ranges::count(objectives, across) == 0 || std::ranges::count(objectives, upward) == 0) {
    objectives = {across, upward};
  }

  std::vector<TrialId> candidates;
  for (const TrialRow& trial : frame.rows()) {
    if (std::isfinite(x.cells[trial.number].value_or(NAN)) &&
        std::isfinite(y.cells[trial.number].value_or(NAN))) {
      candidates.push_back(trial.number);
    }
  }
  if (candidates.empty()) {
    figure.note = fmt::format("No trial has finite values of both {} and {}.", x.name, y.name);
    return figure;
  }
  std::vector<TrialId> front = frame.front(objectives);
  // Under repeats, a config on the front is drawn at its mean.
  const auto ranked_values = [&](const Objective& objective) {
    std::vector<std::optional<double>> values = frame.metric(objective.metric)->cells;
    for (const Ranked& ranked : frame.ranking(objective)) {
      values[ranked.trial] = ranked.value;
    }
    return values;
  };
  const std::vector<std::optional<double>> front_x = ranked_values(across);
  const std::vector<std::optional<double>> front_y = ranked_values(upward);
  std::vector<double> all_x;
  std::vector<double> all_y;
  const auto add = [&](Markers& dots, TrialId trial) {
    dots.add(all_x.emplace_back(x.cells[trial].value_or(NAN)),
             all_y.emplace_back(y.cells[trial].value_or(NAN)), trial,
             full_caption(frame, trial, x.name) + "<b>" +
                 caption_line(y.name, brief(y.cells[trial].value_or(NAN))) + "</b>");
  };
  Markers beaten;
  Markers unfinished;
  Markers infeasible;
  for (const TrialId trial : candidates) {
    if (is_sampled(trial, kMaxDominated, candidates.size()) &&
        !std::ranges::binary_search(front, trial)) {
      const TrialRow& row = frame.rows()[trial];
      add(row.outcome != TrialOutcome::kCompleted ? unfinished
          : row.is_feasible                       ? beaten
                                                  : infeasible,
          trial);
    }
  }
  std::ranges::sort(
      front, {}, [&](TrialId trial) { return score_of(front_x[trial].value_or(0), across.mode); });
  Markers winners;
  for (const std::size_t index : spaced(front.size(), kMaxOnFront)) {
    const TrialId trial = front[index];
    add(winners, trial);
    winners.x.back() = front_x[trial].value_or(NAN);
    winners.y.back() = front_y[trial].value_or(NAN);
  }
  Map line = winners.trace("on the front", kBestColour, 1);
  // With more than two objectives, the front does not form a line in this plane.
  put(line, {{"mode", objectives.size() == 2 ? "lines+markers" : "markers"},
             {"marker.opacity", 1},
             {"line", Map{{"shape", "vh"}, {"width", 2}, {"color", kBestColour}}}});
  figure.data = {
      {unfinished.trace("not completed", kFaintColour, all_x.size()),
       infeasible.trace("breaks a constraint", colour_of(TrialOutcome::kCutShort), all_x.size()),
       beaten.trace(frame.repeat() > 1 ? "single repeats" : "beaten", kPlainColour, all_x.size()),
       std::move(line)}};
  put(figure.layout,
      {{"xaxis", objective_axis(across, all_x)}, {"yaxis", objective_axis(upward, all_y)}});
  figure.value_axes = {"yaxis"};
  figure.note = fmt::format(
      "On the front: the completed trials that no other beats in {}, {} in all.{}",
      objectives.size() == 2 ? "both metrics" : fmt::format("all {} objectives", objectives.size()),
      with_commas(front.size()), sampling_note(all_x.size(), candidates.size()));
  if (frame.repeat() > 1) {
    figure.note += " The front shows the mean of each config's repeats.";
  }
  return figure;
}

}  // namespace tunewright::analysis
