#include "search/objective_extractor.h"

#include <algorithm>
#include <cmath>

#include "model/keys.h"

namespace tunewright {
namespace {

std::vector<double> all_or_none(std::span<const std::optional<double>> values) {
  std::vector<double> numbers;
  for (const std::optional<double>& value : values) {
    if (!value) {
      return {};
    }
    numbers.push_back(*value);
  }
  return numbers;
}

void note_milestone(std::vector<Observation::Milestone>& milestones, double budget, double loss) {
  const auto known = std::ranges::find(milestones, budget, &Observation::Milestone::budget);
  if (known == milestones.end()) {
    milestones.push_back({budget, loss});
  } else {
    known->loss = loss;
  }
}

}  // namespace

Value TrialObjectives::save() const {
  List values;
  for (const std::optional<double>& value : latest) {
    values.items.push_back(value ? Value(*value) : Value());
  }
  List pairs;
  for (const auto& [budget, loss] : milestones) {
    pairs.items.emplace_back(List{{budget, loss}});
  }
  return Map{{"latest", values}, {"step", step}, {"milestones", pairs}, {"cost", cost}};
}

TrialObjectives TrialObjectives::load(const Value& saved) {
  const Map& map = saved.as_map();
  TrialObjectives reported{.step = map["step"].as_double(), .cost = map.number("cost").value_or(0)};
  for (const Value& value : map["latest"].as_list().items) {
    reported.latest.push_back(value.number());
  }
  for (const Value& pair : map["milestones"].as_list().items) {
    const std::vector<Value>& items = pair.as_list().items;
    reported.milestones.push_back({items.at(0).as_double(), items.at(1).as_double()});
  }
  return reported;
}

ObjectiveExtractor::ObjectiveExtractor(std::vector<Objective> objectives,
                                       const std::vector<std::string>& result_constraints,
                                       std::string cost_key)
    : objectives_(std::move(objectives)),
      constraints_(result_constraints.begin(), result_constraints.end()),
      cost_key_(std::move(cost_key)) {}

bool ObjectiveExtractor::read(const Map& result, const std::optional<Fidelity>& fidelity,
                              TrialObjectives& reported) const {
  reported.latest.resize(objectives_.size() + constraints_.size());
  if (!cost_key_.empty()) {
    reported.cost = result.number(cost_key_).value_or(reported.cost);
  }
  bool has_changed = false;
  for (std::size_t index = 0; index < objectives_.size(); ++index) {
    const auto value = result.number(objectives_[index].metric);
    if (!value) {
      continue;
    }
    const double loss = -score_of(*value, objectives_[index].mode);
    reported.latest[index] = loss;
    reported.step = result.number(keys::kIteration).value_or(reported.step);
    if (fidelity && fidelity->budget && index == 0) {
      note_milestone(reported.milestones, *fidelity->budget, loss);
    }
    has_changed = true;
  }
  for (std::size_t index = 0; index < constraints_.size(); ++index) {
    if (const auto violation = constraints_[index].violation(result)) {
      reported.latest[objectives_.size() + index] = violation;
      has_changed = true;
    }
  }
  return has_changed;
}

void ObjectiveExtractor::fill(const TrialObjectives& reported, Observation& observation) const {
  if (reported.latest.size() == objectives_.size() + constraints_.size()) {
    const std::span latest(reported.latest);
    observation.losses = all_or_none(latest.first(objectives_.size()));
    observation.violations = all_or_none(latest.last(constraints_.size()));
  }
  observation.step = reported.step;
  observation.cost = std::isfinite(reported.cost) ? std::max(reported.cost, 0.0) : 0;
  observation.milestones = reported.milestones;
}

Map ObjectiveExtractor::result_of(const Observation& observation) const {
  Map result;
  result.set(keys::kIteration, observation.step);
  for (std::size_t index = 0; index < observation.losses.size(); ++index) {
    const Objective& objective = objectives_.at(index);
    result.set(objective.metric, score_of(-observation.losses[index], objective.mode));
  }
  return result;
}

}  // namespace tunewright
