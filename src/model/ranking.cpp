#include "model/ranking.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "model/pareto.h"

namespace tunewright {
namespace {

// The repeats of one config that count towards its mean. Without repeats it is one trial.
using Repeats = std::span<const Candidate* const>;

bool is_rankable(const RankingRules& rules, double value) {
  return rules.finite_only ? std::isfinite(value) : !std::isnan(value);
}

double loss_of(const RankingRules& rules, double value, std::size_t objective = 0) {
  return -score_of(value, rules.objectives[objective].mode);
}

// NaN if no repeat has a number.
template <typename ValueOf>
double mean_over(Repeats repeats, const ValueOf& value_of) {
  double sum = 0;
  double count = 0;
  for (const Candidate* repeat : repeats) {
    if (const double value = value_of(*repeat); !std::isnan(value)) {
      sum += value;
      ++count;
    }
  }
  return count > 0 ? sum / count : NAN;
}

double mean_objective(Repeats repeats, std::size_t objective) {
  return mean_over(repeats, [&](const Candidate& repeat) { return repeat.values[objective]; });
}

bool is_feasible(const RankingRules& rules, Repeats repeats) {
  if (repeats.size() == 1 || rules.constraints.empty()) {
    return repeats.front()->is_feasible;
  }
  Map means;
  for (const Candidate* repeat : repeats) {
    for (const Entry& entry : repeat->constrained) {
      const auto value_of = [&](const Candidate& each) {
        return each.constrained.number(entry.key).value_or(NAN);
      };
      const bool has_mean = entry.value.is_int() || entry.value.is_float();
      if (!means.contains(entry.key)) {
        means.set(entry.key, has_mean ? Value(mean_over(repeats, value_of)) : entry.value);
      }
    }
  }
  return rules.constraints.are_met_by(means);
}

// Visits the feasible configs by rising number, each with its repeats best first.
void for_each_config(const RankingRules& rules, std::span<const Candidate> candidates,
                     bool completed_only, const std::function<void(Repeats)>& visit) {
  std::vector<const Candidate*> order;
  for (const Candidate& candidate : candidates) {
    if (!std::isnan(candidate.values.front()) && (candidate.is_completed || !completed_only)) {
      order.push_back(&candidate);
    }
  }
  std::ranges::sort(order, {}, [&](const Candidate* each) {
    return std::tuple(each->trial / rules.repeat, each->has_failed,
                      loss_of(rules, each->values.front()), each->trial);
  });
  for (auto first = order.begin(); first != order.end();) {
    const auto end = std::find_if(first, order.end(), [&](const Candidate* each) {
      return each->trial / rules.repeat != (*first)->trial / rules.repeat;
    });
    const Repeats repeats(first, std::find_if(first, end, [&](const Candidate* each) {
                            return each->has_failed != (*first)->has_failed;
                          }));
    if (is_feasible(rules, repeats)) {
      visit(repeats);
    }
    first = end;
  }
}

}  // namespace

RankingRules RankingRules::of(const Map& definition, std::vector<Objective> objectives) {
  return {.objectives = std::move(objectives),
          .constraints = ResultConstraints(definition),
          .repeat = static_cast<std::int64_t>(
              std::max(definition.number("source/repeat").value_or(1), 1.0))};
}

bool confirms(const Map& definition) { return definition.number("source/confirm") == 1; }

Candidate candidate_of(const RankingRules& rules, TrialId trial, const Map& metrics) {
  Candidate candidate{.trial = trial, .is_feasible = rules.constraints.are_met_by(metrics)};
  for (const Objective& objective : rules.objectives) {
    candidate.values.push_back(metrics.number(objective.metric).value_or(NAN));
  }
  if (rules.repeat > 1) {
    for (const std::string& key : rules.constraints.metrics()) {
      if (const Value* value = metrics.find_flat(key)) {
        candidate.constrained.set(key, *value);
      }
    }
  }
  return candidate;
}

Candidate candidate_of(const RankingRules& rules, const Trial& trial) {
  Candidate candidate = trial.earlier_values.empty()
                            ? candidate_of(rules, trial.number, *trial.last_result)
                            : candidate_of(rules, trial.number, trial.latest_metrics());
  candidate.has_failed = trial.state.status == Status::kError;
  return candidate;
}

std::vector<Ranked> rank(const RankingRules& rules, std::span<const Candidate> candidates,
                         std::size_t count) {
  std::vector<Ranked> ranked;
  for_each_config(rules, candidates, false, [&](Repeats repeats) {
    if (const double mean = mean_objective(repeats, 0); is_rankable(rules, mean)) {
      for (const Candidate* repeat : repeats) {
        ranked.push_back({repeat->trial, mean, std::ssize(repeats), repeat->has_failed,
                          std::ranges::count(rules.confirmed, repeat->trial) > 0});
      }
    }
  });
  std::ranges::stable_sort(ranked, {}, [&](const Ranked& each) {
    return std::pair(!each.is_confirmed, loss_of(rules, each.value));
  });
  ranked.resize(std::min(count, ranked.size()));
  return ranked;
}

std::optional<Ranked> best_of(const RankingRules& rules, std::span<const Candidate> candidates) {
  const std::vector<Ranked> ranked = rank(rules, candidates, 1);
  return ranked.empty() ? std::nullopt : std::optional(ranked.front());
}

std::vector<TrialId> pareto_front(const RankingRules& rules,
                                  std::span<const Candidate> candidates) {
  std::vector<TrialId> trials;
  std::vector<std::vector<double>> losses;
  for_each_config(rules, candidates, true, [&](Repeats repeats) {
    std::vector<double> point(rules.objectives.size());
    for (std::size_t objective = 0; objective < point.size(); ++objective) {
      point[objective] = loss_of(rules, mean_objective(repeats, objective), objective);
    }
    if (std::ranges::all_of(point, [&](double loss) { return is_rankable(rules, loss); })) {
      trials.push_back(repeats.front()->trial);
      losses.push_back(std::move(point));
    }
  });
  std::vector<TrialId> front;
  for (const auto& indices : pareto_fronts(std::vector<Losses>(losses.begin(), losses.end()), 1)) {
    for (const std::size_t index : indices) {
      front.push_back(trials[index]);
    }
  }
  std::ranges::sort(front);
  return front;
}

Leaders::Leaders(RankingRules rules, std::size_t count) : rules_(std::move(rules)), count_(count) {}

void Leaders::add(Candidate candidate) {
  if (last_ && !(loss_of(rules_, candidate.values.front()) <= loss_of(rules_, last_->value))) {
    return;
  }
  kept_.push_back(std::move(candidate));
  prune();
}

void Leaders::remove(TrialId trial) {
  if (std::erase_if(kept_, [&](const Candidate& each) { return each.trial == trial; }) > 0) {
    last_.reset();
  }
}

void Leaders::prune() {
  std::map<TrialId, std::int64_t> ended;  // repeats, by config
  for (const Candidate& each : kept_) {
    ++ended[each.trial / rules_.repeat];
  }
  // A config with repeats to come may yet fall behind, so it takes no leader's place.
  std::set<TrialId> leading;
  std::size_t trials = 0;
  for (const Ranked& each : rank(rules_, kept_, kept_.size())) {
    if (ended[each.trial / rules_.repeat] >= rules_.repeat && ++trials <= count_) {
      leading.insert(each.trial / rules_.repeat);
      if (trials == count_ && rules_.repeat == 1) {
        last_ = each;
      }
    }
  }
  std::erase_if(kept_, [&](const Candidate& each) {
    const TrialId config = each.trial / rules_.repeat;
    return ended[config] >= rules_.repeat && !leading.contains(config);
  });
}

}  // namespace tunewright
