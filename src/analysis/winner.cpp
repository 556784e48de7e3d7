#include "analysis/winner.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/outcome.h"
#include "analysis/ranking.h"
#include "tunewright/error.h"

namespace tunewright {

std::optional<Winner> find_winner(const Experiment& experiment, const Objective& objective) {
  constexpr std::size_t kTrialsAtOnce = 4096;
  const RankingRules rules = RankingRules::of(experiment.definition(), {objective});
  const std::vector<TrialOutcome> outcomes = outcomes_of(experiment);
  const std::vector<TrialId> numbers = all_trials(experiment);
  std::vector<Measurement> measurements;
  while (measurements.size() < numbers.size()) {
    const auto rest = std::span(numbers).subspan(measurements.size());
    for (Trial& trial : experiment.trials(rest.first(std::min(rest.size(), kTrialsAtOnce)))) {
      trial.number = std::ssize(measurements);
      measurements.push_back(
          measure(rules, trial, outcomes[trial.number] == TrialOutcome::kCompleted));
    }
  }
  std::optional<Winner> winner = recommend(std::move(measurements), objective);
  if (winner) {
    winner->recommendation.config = experiment.trial(winner->recommendation.trial).plan.config;
  }
  return winner;
}

Recommendation require_recommendation(const Experiment& experiment) {
  const std::vector<Objective> objectives = experiment.objectives();
  if (objectives.size() != 1) {
    throw InvalidArgument(
        fmt::format("a recommendation needs one metric with its mode, but the experiment has {}",
                    objectives.size()));
  }
  std::optional<Winner> winner = find_winner(experiment, objectives.front());
  if (!winner) {
    require_best(experiment, objectives.front());
    throw Error(
        fmt::format("no config has a finite '{}' in all of its runs", objectives.front().metric));
  }
  return std::move(winner->recommendation);
}

std::optional<Recommendation> notable_recommendation(const Experiment& experiment) {
  const std::vector<Objective> objectives = experiment.objectives();
  if (objectives.size() != 1 || experiment.size() == 0 ||
      !(confirms(experiment.definition()) || runs_defaults(experiment.trial(0).plan.memo))) {
    return std::nullopt;
  }
  std::optional<Winner> winner = find_winner(experiment, objectives.front());
  return winner ? std::optional(std::move(winner->recommendation)) : std::nullopt;
}

std::vector<TrialId> confirmed_trials(const Experiment& experiment, const Map& definition,
                                      const Objective& objective) {
  if (!confirms(definition) || experiment.objectives() != std::vector{objective}) {
    return {};
  }
  std::optional<Winner> winner = find_winner(experiment, objective);
  return winner ? std::move(winner->trials) : std::vector<TrialId>();
}

}  // namespace tunewright
