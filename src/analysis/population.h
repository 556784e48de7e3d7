#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/trial_frame.h"

namespace tunewright::analysis {

// Who went on from whose checkpoint, in population-based training. Courses are read when needed.
class Population {
 public:
  // One result of one trial.
  struct Moment {
    TrialId trial = 0;
    TrialTimeline::Mark mark;
  };
  struct Place {
    TrialId trial = 0;
    std::int64_t position = 0;
  };

  // The survey must be whole, and outlive this.
  Population(const TrialFrame& survey, std::string metric)
      : survey_(survey), metric_(std::move(metric)) {}

  const TrialTimeline& course(TrialId trial);
  // Where the checkpoint was saved that an era began from. Nothing if it began from none.
  std::optional<Place> origin(const TrialTimeline::ConfigSpan& era);
  // The results that led to a trial's last one, through all the trials that passed the model on.
  std::vector<Moment> ancestry(TrialId trial);

 private:
  const TrialFrame& survey_;
  std::string metric_;
  std::map<TrialId, TrialTimeline> courses_;
};

}  // namespace tunewright::analysis
