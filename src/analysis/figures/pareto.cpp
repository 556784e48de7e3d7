#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/figures/marks.h"
#include "analysis/figures/plotly.h"
#include "analysis/ranking.h"
#include "analysis/text.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kMostDominated = 1500;
constexpr std::size_t kMostOnFront = 500;

Map objective_axis(const Objective& objective, std::span<const double> values) {
  return metric_axis(fmt::format("{} ({} is better)", objective.metric,
                                 objective.mode == Mode::kMin ? "lower" : "higher"),
                     value_axis({}, values).is_log);
}

}  // namespace

Figure draw_pareto(const Subject& subject) {
  const TrialFrame& survey = subject.survey;
  std::vector<std::string> names(survey.metrics().size());
  std::ranges::transform(survey.metrics(), names.begin(), &MetricColumn::name);
  if (names.size() < 2) {
    return {.note = "A Pareto front needs two metrics."};
  }
  Figure figure{.layout = base_layout(520)};
  const FigureRequest& request = subject.request;
  const std::size_t first = choose(figure, "x", request.x, names, request.y == names[0] ? 1 : 0);
  const MetricColumn& x = survey.metrics()[first];
  const MetricColumn& y =
      survey.metrics()[choose(figure, "y", request.y, names, first == 0 ? 1 : 0)];
  const Objective across = choose_objective(survey, x.name, {}).value();
  const Objective upward = choose_objective(survey, y.name, {}).value();
  std::vector<Objective> objectives = survey.experiment().objectives();
  if (std::ranges::count(objectives, across) == 0 || std::ranges::count(objectives, upward) == 0) {
    objectives = {across, upward};
  }

  std::vector<TrialId> candidates;
  for (const TrialRow& trial : survey.rows()) {
    if (std::isfinite(x.cells[trial.number].value_or(NAN)) &&
        std::isfinite(y.cells[trial.number].value_or(NAN))) {
      candidates.push_back(trial.number);
    }
  }
  if (candidates.empty()) {
    figure.note = fmt::format("No trial has finite values of both {} and {}.", x.name, y.name);
    return figure;
  }
  std::vector<TrialId> front = pareto_front(survey.experiment(), candidates, objectives);
  std::vector<double> all_x;
  std::vector<double> all_y;
  const auto add = [&](Dots& dots, TrialId trial) {
    dots.add(all_x.emplace_back(*x.cells[trial]), all_y.emplace_back(*y.cells[trial]), trial,
             full_caption(survey, trial, x.name) + "<b>" +
                 caption_line(y.name, brief(*y.cells[trial])) + "</b>");
  };
  Dots beaten;
  Dots unfinished;
  for (const TrialId trial : candidates) {
    if (is_sampled(trial, kMostDominated, candidates.size()) &&
        !std::ranges::binary_search(front, trial)) {
      add(survey.rows()[trial].fate == Outcome::kCompleted ? beaten : unfinished, trial);
    }
  }
  std::ranges::sort(front, {},
                    [&](TrialId trial) { return score_of(*x.cells[trial], across.mode); });
  Dots winners;
  for (const std::size_t index : spaced(front.size(), kMostOnFront)) {
    add(winners, front[index]);
  }
  Map line = winners.trace("on the front", kBestColour, 1);
  // With more objectives, the front is no staircase in this plane.
  put(line, {{"mode", objectives.size() == 2 ? "lines+markers" : "markers"},
             {"marker.opacity", 1},
             {"line", Map{{"shape", "vh"}, {"width", 2}, {"color", kBestColour}}}});
  figure.data = {{unfinished.trace("not completed", kFaintColour, all_x.size()),
                  beaten.trace("beaten", kPlainColour, all_x.size()), std::move(line)}};
  put(figure.layout,
      {{"xaxis", objective_axis(across, all_x)}, {"yaxis", objective_axis(upward, all_y)}});
  figure.value_axes = {"yaxis"};
  figure.note = fmt::format(
      "On the front: the completed trials that no other beats in {}, {} in all.{}",
      objectives.size() == 2 ? "both metrics" : fmt::format("all {} objectives", objectives.size()),
      with_commas(front.size()), sampling_note(all_x.size(), candidates.size()));
  return figure;
}

}  // namespace tunewright::analysis
