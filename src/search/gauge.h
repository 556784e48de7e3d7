#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/expression.h"
#include "tunewright/searcher.h"

namespace tunewright {

// What a trial's results have shown so far.
struct Reading {
  // The latest loss of each objective, then the latest violation of each constraint.
  std::vector<std::optional<double>> latest;
  double step = 0;
  std::vector<Observation::Milestone> milestones;

  [[nodiscard]] Value save() const;
  static Reading load(const Value& saved);
};

// Turns results into losses and violations.
class Gauge {
 public:
  Gauge() = default;
  Gauge(std::vector<Objective> objectives, const std::vector<std::string>& result_constraints);

  [[nodiscard]] const std::vector<Objective>& objectives() const { return objectives_; }
  // Returns whether the result held an objective or settled a constraint.
  bool read(const Map& result, Reading& reading) const;
  // Losses are left empty until every objective has been seen, and violations likewise.
  void fill(const Reading& reading, Observation& observation) const;
  // A result that would give the observation's losses.
  [[nodiscard]] Map result_of(const Observation& observation) const;

 private:
  std::vector<Objective> objectives_;
  std::vector<Expression> constraints_;
};

}  // namespace tunewright
