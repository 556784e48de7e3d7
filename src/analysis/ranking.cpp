#include "analysis/ranking.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "analysis/outcome.h"
#include "analysis/winner.h"
#include "base/values.h"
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

template <typename Values>
std::optional<std::size_t> index_of_best(const Values& values, Mode mode) {
  std::optional<std::size_t> best;
  double best_score = NAN;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::optional<double> value = values[index];
    if (value && is_better(score_of(*value, mode), best_score)) {
      best = index;
      best_score = score_of(*value, mode);
    }
  }
  return best;
}

std::vector<std::optional<double>> values_by_trial(const Experiment& experiment,
                                                   const Objective& objective, Scope scope) {
  if (scope == Scope::kLast) {
    return experiment.latest(objective.metric);
  }
  std::vector<std::optional<double>> values;
  for (std::vector<double>& curve : experiment.curves(objective.metric)) {
    values.emplace_back();
    if (!curve.empty()) {
      values.back() = value_in_scope(curve, scope, objective.mode);
    }
  }
  return values;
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
      return values[index_of_best(values, mode).value_or(0)];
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

Map metric_analysis(const Experiment& experiment, TrialId trial) {
  Map analysis;
  std::unordered_map<std::string, std::vector<double>> curves;
  experiment.visit_history(trial, [&](const Step& step) {
    for_each_flat(*step.result, [&](std::string_view key, const Value& value) {
      if (const std::optional<double> number = value.number()) {
        std::vector<double>& curve = curves[std::string(key)];
        if (curve.empty()) {
          analysis.append({std::string(key), Value()});
        }
        curve.push_back(*number);
      }
    });
  });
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

std::vector<Candidate> candidates_of(const Experiment& experiment, std::span<const TrialId> trials,
                                     const RankingRules& rules, Scope scope) {
  std::vector<Candidate> candidates;
  candidates.reserve(trials.size());
  for (const TrialId number : trials) {
    // Only constraints need the whole trial, which is slow to read.
    candidates.push_back(
        rules.constraints.empty()
            ? Candidate{.trial = number, .has_failed = experiment.status(number) == Status::kError}
            : candidate_of(rules, experiment.trial(number)));
    candidates.back().values.clear();
  }
  for (const Objective& objective : rules.objectives) {
    const auto values = values_by_trial(experiment, objective, scope);
    for (Candidate& candidate : candidates) {
      candidate.values.push_back(values[candidate.trial].value_or(NAN));
    }
  }
  return candidates;
}

std::vector<Ranked> rank_trials(const Experiment& experiment, std::span<const TrialId> trials,
                                const Ranking& ranking, std::size_t count) {
  const Map definition = experiment.definition();
  RankingRules rules = RankingRules::of(definition, {ranking.objective});
  if (ranking.scope == Scope::kLast) {
    rules.confirmed = confirmed_trials(experiment, definition, ranking.objective);
  }
  rules.finite_only = ranking.finite_only;
  return rank(rules, candidates_of(experiment, trials, rules, ranking.scope), count);
}

std::optional<TrialId> best_trial(const Experiment& experiment, std::span<const TrialId> trials,
                                  const Ranking& ranking) {
  const std::vector<Ranked> best = rank_trials(experiment, trials, ranking, 1);
  return best.empty() ? std::nullopt : std::optional(best.front().trial);
}

Ranked require_best(const Experiment& experiment, const Objective& objective) {
  const std::vector<Ranked> best = rank_trials(experiment, all_trials(experiment), {objective}, 1);
  if (best.empty()) {
    const bool is_constrained = !ResultConstraints(experiment.definition()).empty();
    throw Error(fmt::format("no trial{} has reported a finite value of '{}'",
                            is_constrained ? " that meets the constraints" : "", objective.metric));
  }
  return best.front();
}

std::string caveat_of(const Ranked& ranked) {
  if (ranked.repeats > 1) {
    return fmt::format(" (mean of {} {}repeats)", ranked.repeats,
                       ranked.has_failed ? "failed " : "");
  }
  if (ranked.is_confirmed) {
    return " (the best run of the recommended config)";
  }
  return ranked.has_failed ? " (failed)" : "";
}

std::optional<std::size_t> best_value(std::span<const std::optional<double>> values, Mode mode) {
  return index_of_best(values, mode);
}

std::optional<Step> best_step_of(const Experiment& experiment, TrialId trial,
                                 const Objective& objective) {
  std::optional<Step> best;
  double best_score = NAN;
  experiment.visit_history(trial, [&](const Step& step) {
    const std::optional<double> value = step.result->number(objective.metric);
    if (value && is_better(score_of(*value, objective.mode), best_score)) {
      best = step;
      best_score = score_of(*value, objective.mode);
    }
  });
  return best;
}

std::optional<BestStep> best_step(const Experiment& experiment, std::span<const TrialId> trials,
                                  const Objective& objective) {
  const auto trial = best_trial(experiment, trials, {objective, Scope::kBest, false});
  if (!trial) {
    return std::nullopt;
  }
  BestStep best{*trial, best_step_of(experiment, *trial, objective).value()};
  for (const KeptCheckpoint& kept : experiment.checkpoints(*trial)) {
    if (kept.step.sequence == best.step.sequence) {
      best.checkpoint = kept.checkpoint;
    }
  }
  return best;
}

std::vector<TrialId> pareto_front(const Experiment& experiment, std::span<const TrialId> trials,
                                  std::span<const Objective> objectives) {
  const RankingRules rules =
      RankingRules::of(experiment.definition(), {objectives.begin(), objectives.end()});
  const std::vector<TrialOutcome> outcomes = outcomes_of(experiment);
  std::vector<Candidate> candidates = candidates_of(experiment, trials, rules);
  for (Candidate& candidate : candidates) {
    candidate.is_completed = outcomes[candidate.trial] == TrialOutcome::kCompleted;
  }
  return pareto_front(rules, candidates);
}

}  // namespace tunewright
