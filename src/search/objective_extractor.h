#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/expression.h"
#include "tunewright/scheduler.h"
#include "tunewright/searcher.h"

namespace tunewright {

// The objectives and constraints that a trial has reported so far.
struct TrialObjectives {
  // The latest loss of each objective, then the latest violation of each constraint.
  std::vector<std::optional<double>> latest;
  double step = 0;
  std::vector<Observation::Milestone> milestones;
  double cost = 0;

  [[nodiscard]] Value save() const;
  static TrialObjectives load(const Value& saved);
};

// Turns results into losses and violations.
class ObjectiveExtractor {
 public:
  ObjectiveExtractor() = default;
  ObjectiveExtractor(std::vector<Objective> objectives,
                     const std::vector<std::string>& result_constraints, std::string cost_key);

  [[nodiscard]] const std::vector<Objective>& objectives() const { return objectives_; }
  [[nodiscard]] const std::string& cost_key() const { return cost_key_; }
  // Returns whether the result held an objective, or all the metrics of a constraint.
  bool read(const Map& result, const std::optional<Fidelity>& fidelity,
            TrialObjectives& reported) const;
  // Losses are left empty until every objective has been seen, and violations likewise.
  void fill(const TrialObjectives& reported, Observation& observation) const;
  // A result that would give the observation's losses.
  [[nodiscard]] Map result_of(const Observation& observation) const;

 private:
  std::vector<Objective> objectives_;
  std::vector<Expression> constraints_;
  std::string cost_key_;  // empty if costs do not matter
};

}  // namespace tunewright
