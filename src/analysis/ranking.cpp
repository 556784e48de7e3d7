#include "analysis/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <unordered_map>

#include "base/values.h"
#include "model/keys.h"
#include "model/result_constraints.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::array<std::pair<std::string_view, Scope>, 4> kPlainScopes = {{
    {"avg", Scope::kMean},
    {"last", Scope::kLast},
    {"last-5-avg", Scope::kMeanOfLast5},
    {"last-10-avg", Scope::kMeanOfLast10},
}};

double mean_of_last(std::span<const double> values, std::size_t count) {
  values = values.last(std::min(count, values.size()));
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

// The index of the item whose value is best.
template <typename Items, typename ValueOf>
std::optional<std::size_t> best_of(const Items& items, Mode mode, const ValueOf& value_of) {
  std::optional<std::size_t> best;
  double best_score = NAN;
  for (std::size_t index = 0; index < items.size(); ++index) {
    const std::optional<double> value = value_of(items[index]);
    if (value && is_better(score_of(*value, mode), best_score)) {
      best = index;
      best_score = score_of(*value, mode);
    }
  }
  return best;
}

std::vector<std::optional<double>> values_by_trial(const Experiment& experiment,
                                                   const Ranking& ranking) {
  if (ranking.scope == Scope::kLast) {
    return experiment.latest(ranking.objective.metric);
  }
  std::vector<std::optional<double>> values;
  for (std::vector<double>& curve : experiment.curves(ranking.objective.metric)) {
    values.emplace_back();
    if (!curve.empty()) {
      values.back() = value_in_scope(curve, ranking.scope, ranking.objective.mode);
    }
  }
  return values;
}

// A scheduler ends the trials that go all the way too. Those have reached its max_t or, if it has
// none, have come as far as any trial.
std::vector<bool> reached_the_end(const Experiment& experiment) {
  const Map definition = experiment.definition();
  const Value* time_attr = definition.find_flat("scheduler/time_attr");
  const std::optional<double> max_t = definition.number("scheduler/max_t");
  const std::vector<std::optional<double>> times = experiment.latest(
      max_t && time_attr != nullptr && time_attr->is_string() ? time_attr->as_string()
                                                              : keys::kIteration);
  double furthest = 0;
  for (const std::optional<double>& time : times) {
    furthest = std::max(furthest, time.value_or(0));
  }
  std::vector<bool> reached(times.size());
  for (std::size_t trial = 0; trial < times.size(); ++trial) {
    reached[trial] = times[trial] >= max_t.value_or(furthest);
  }
  return reached;
}

bool is_completed(const Experiment& experiment, TrialId trial, const std::vector<bool>& reached) {
  const EndReason reason = experiment.reason(trial);
  return experiment.status(trial) == Status::kTerminated &&
         (reason == EndReason::kReturned || reason == EndReason::kCondition ||
          (reason == EndReason::kScheduler && reached[trial]));
}

std::vector<TrialId> feasible_among(const Experiment& experiment, std::span<const TrialId> trials) {
  const ResultConstraints constraints(experiment.definition());
  std::vector<TrialId> feasible;
  std::ranges::copy_if(trials, std::back_inserter(feasible), [&](TrialId trial) {
    return constraints.empty() || constraints.are_met_by(experiment.trial(trial));
  });
  return feasible;
}

struct Contender {
  std::vector<double> scores;
  std::size_t index = 0;  // among the feasible candidates
};

bool dominates(const Contender& winner, const Contender& loser) {
  return winner.scores != loser.scores &&
         std::ranges::equal(winner.scores, loser.scores, std::greater_equal());
}

}  // namespace

Scope parse_scope(std::string_view text) {
  if (text == "all") {
    return Scope::kBest;
  }
  for (const auto& [name, scope] : kPlainScopes) {
    if (name == text) {
      return scope;
    }
  }
  throw InvalidArgument(fmt::format(
      "scope must be 'last', 'all', 'avg', 'last-5-avg' or 'last-10-avg', not '{}'", text));
}

double value_in_scope(std::span<const double> values, Scope scope, Mode mode) {
  switch (scope) {
    case Scope::kBest:
      return values[best_of(values, mode, [](double value) { return value; }).value_or(0)];
    case Scope::kMean:
      return mean_of_last(values, values.size());
    case Scope::kMeanOfLast5:
      return mean_of_last(values, 5);
    case Scope::kMeanOfLast10:
      return mean_of_last(values, 10);
    case Scope::kLast:
      break;
  }
  return values.back();
}

Map metric_analysis(std::span<const Step> steps) {
  Map analysis;
  std::unordered_map<std::string, std::vector<double>> curves;
  for (const Step& step : steps) {
    for_each_flat(*step.result, [&](std::string_view key, const Value& value) {
      if (const std::optional<double> number = value.number()) {
        std::vector<double>& curve = curves[std::string(key)];
        if (curve.empty()) {
          analysis.append({std::string(key), Value()});
        }
        curve.push_back(*number);
      }
    });
  }
  for (Entry& entry : analysis) {
    const std::vector<double>& curve = curves[entry.key];
    Map summary{{"max", value_in_scope(curve, Scope::kBest, Mode::kMax)},
                {"min", value_in_scope(curve, Scope::kBest, Mode::kMin)}};
    for (const auto& [name, scope] : kPlainScopes) {
      summary.set(name, value_in_scope(curve, scope, Mode::kMin));
    }
    entry.value = std::move(summary);
  }
  return analysis;
}

std::vector<TrialId> all_trials(const Experiment& experiment) {
  std::vector<TrialId> trials(static_cast<std::size_t>(experiment.size()));
  std::iota(trials.begin(), trials.end(), 0);
  return trials;
}

std::optional<TrialId> best_trial(const Experiment& experiment, std::span<const TrialId> candidates,
                                  const Ranking& ranking) {
  const std::vector<std::optional<double>> values = values_by_trial(experiment, ranking);
  const std::vector<TrialId> feasible = feasible_among(experiment, candidates);
  const auto best = best_of(feasible, ranking.objective.mode, [&](TrialId trial) {
    const std::optional<double> value = values.at(trial);
    return value && ranking.finite_only && std::isinf(*value) ? std::nullopt : value;
  });
  return best ? std::optional(feasible[*best]) : std::nullopt;
}

std::optional<std::size_t> best_value(std::span<const std::optional<double>> values, Mode mode) {
  return best_of(values, mode, std::identity());
}

std::optional<std::size_t> best_step(std::span<const Step> steps, const Objective& objective) {
  return best_of(steps, objective.mode,
                 [&](const Step& step) { return step.result->number(objective.metric); });
}

std::optional<BestStep> best_step(const Experiment& experiment, std::span<const TrialId> candidates,
                                  const Objective& objective) {
  const auto trial = best_trial(experiment, candidates, {objective, Scope::kBest, false});
  if (!trial) {
    return std::nullopt;
  }
  const TrialHistory history = experiment.history(*trial);
  BestStep best{*trial, history.steps[best_step(history.steps, objective).value()]};
  for (const KeptCheckpoint& kept : history.checkpoints) {
    if (kept.step.sequence == best.step.sequence) {
      best.checkpoint = kept.checkpoint;
    }
  }
  return best;
}

std::vector<TrialId> pareto_front(const Experiment& experiment, std::span<const TrialId> candidates,
                                  std::span<const Objective> objectives) {
  const std::vector<bool> reached = reached_the_end(experiment);
  const std::vector<TrialId> feasible = feasible_among(experiment, candidates);
  std::vector<Contender> points;
  for (std::size_t index = 0; index < feasible.size(); ++index) {
    if (is_completed(experiment, feasible[index], reached)) {
      points.push_back({.index = index});
    }
  }
  for (const Objective& objective : objectives) {
    const std::vector<std::optional<double>> values = experiment.latest(objective.metric);
    for (Contender& point : points) {
      point.scores.push_back(score_of(values[feasible[point.index]].value_or(NAN), objective.mode));
    }
    std::erase_if(points, [](const Contender& point) { return std::isnan(point.scores.back()); });
  }
  // In this order a point can be beaten only by an earlier one, and then by one on the front. With
  // two objectives the latest of those is the only one to check.
  std::ranges::sort(points, std::greater(), &Contender::scores);
  std::vector<Contender> front;
  for (Contender& point : points) {
    const auto rivals = objectives.size() <= 2 && !front.empty() ? front.end() - 1 : front.begin();
    if (std::none_of(rivals, front.end(),
                     [&](const Contender& rival) { return dominates(rival, point); })) {
      front.push_back(std::move(point));
    }
  }
  std::ranges::sort(front, {}, &Contender::index);
  std::vector<TrialId> trials(front.size());
  std::ranges::transform(front, trials.begin(),
                         [&](const Contender& point) { return feasible[point.index]; });
  return trials;
}

}  // namespace tunewright
