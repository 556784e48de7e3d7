#pragma once

#include <optional>

#include "analysis/experiment.h"
#include "model/recommendation.h"

// Applies model/recommendation.h to a stored experiment.
namespace tunewright {

// With its config. Nothing if no feasible trial has a finite value.
std::optional<Winner> find_winner(const Experiment& experiment, const Objective& objective);

// By the experiment's objective. Throws, and says why, if there is none.
Recommendation require_recommendation(const Experiment& experiment);

// The recommendation if it says more than the best trial does: under `confirm`, or with defaults.
std::optional<Recommendation> notable_recommendation(const Experiment& experiment);

// For RankingRules::confirmed. Empty unless the experiment confirms this objective.
std::vector<TrialId> confirmed_trials(const Experiment& experiment, const Map& definition,
                                      const Objective& objective);

}  // namespace tunewright
