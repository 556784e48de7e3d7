#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/evidence.h"
#include "model/ranking.h"
#include "tunewright/recommendation.h"

// The one definition of the recommendation. docs/noise.md states it for users.
namespace tunewright {

// By the first of the rules' objectives.
Measurement measure(const RankingRules& rules, const Trial& trial, bool is_complete);

struct Winner {
  Recommendation recommendation;  // without the config, which is that of its trial
  std::vector<TrialId> trials;    // the config's feasible runs, best first
};

// Nothing if no feasible trial has a finite value. The measurements may be in any order.
std::optional<Winner> recommend(std::vector<Measurement> measurements, const Objective& objective);

}  // namespace tunewright
