#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/trial_frame.h"

namespace tunewright::analysis {

// Who went on from whose checkpoint, in population-based training. Timelines are read when needed.
class Population {
 public:
  // One result of one trial.
  struct TrialPoint {
    TrialId trial = 0;
    TrialTimeline::Point point;
  };
  struct Place {
    TrialId trial = 0;
    std::int64_t position = 0;
  };

  // The frame must be whole, and outlive this.
  Population(const TrialFrame& frame, std::string metric)
      : frame_(frame), metric_(std::move(metric)) {}

  const TrialTimeline& timeline(TrialId trial);
  // Where the checkpoint was saved that an span began from. Nothing if it began from none.
  std::optional<Place> origin(const TrialTimeline::ConfigSpan& span);
  // The results that led to a trial's last one, through all the trials that passed the model on.
  std::vector<TrialPoint> ancestry(TrialId trial);

 private:
  const TrialFrame& frame_;
  std::string metric_;
  std::map<TrialId, TrialTimeline> timelines_;
};

}  // namespace tunewright::analysis
