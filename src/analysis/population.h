#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/trial_frame.h"

namespace tunewright::analysis {

// Which trial continued from which trial's checkpoint, in population-based training. Timelines are
// read when needed.
class Population {
 public:
  // One result of one trial.
  struct TrialPoint {
    TrialId trial = 0;
    TrialTimeline::Point point;
  };
  struct HistoryPosition {
    TrialId trial = 0;
    std::int64_t position = 0;
  };

  // The frame must hold all trials, and outlive this.
  Population(const TrialFrame& frame, std::string metric)
      : frame_(frame), metric_(std::move(metric)) {}

  const TrialTimeline& timeline(TrialId trial);
  // Where the checkpoint that a span started from was saved. Nothing if it started without one.
  std::optional<HistoryPosition> origin(const TrialTimeline::ConfigSpan& span);
  // The results that led to a trial's last one, through all the trials that passed the model on.
  std::vector<TrialPoint> ancestry(TrialId trial);

 private:
  const TrialFrame& frame_;
  std::string metric_;
  std::map<TrialId, TrialTimeline> timelines_;
};

}  // namespace tunewright::analysis
