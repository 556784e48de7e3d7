#include "analysis/outlook.h"

#include <algorithm>
#include <cmath>

namespace tunewright::analysis {

std::optional<ImprovementTracker> track_improvement(const TrialFrame& frame) {
  if (!has_outlook(frame.definition())) {
    return std::nullopt;
  }
  const Objective objective = frame.experiment().objectives().front();
  const MetricColumn& values = *frame.metric(objective.metric);
  Rows ended;
  for (std::size_t row = 0; row < frame.rows().size(); ++row) {
    if (has_ended(frame.rows()[row].outcome) && values.cells[row]) {
      ended.push_back(row);
    }
  }
  std::ranges::stable_sort(ended, {},
                           [&](std::size_t row) { return frame.rows()[row].changed_at; });
  ImprovementTracker tracker;
  for (const std::size_t row : ended) {
    tracker.add(frame.rows()[row].is_feasible ? -score_of(*values.cells[row], objective.mode)
                                              : NAN);
  }
  return tracker;
}

std::string outlook_of(const TrialFrame& frame) {
  const std::optional<ImprovementTracker> tracker = track_improvement(frame);
  return tracker ? describe_outlook(*tracker, frame.experiment().objectives().front().metric) : "";
}

}  // namespace tunewright::analysis
