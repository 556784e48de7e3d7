#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/ranking.h"
#include "tunewright/scheduler.h"

namespace tunewright {

class Experiment;

// An experiment's learning curves, to be run again in the simulator in the same order.
class Recording {
 public:
  struct Summary {
    double seconds = 0;
    double worker_seconds = 0;
    std::int64_t results = 0;
    std::int64_t stopped_early = 0;
    // Trials that the scheduler would have let go further than they were recorded.
    std::int64_t out_of_results = 0;
    std::optional<Ranked> best;
  };

  // Throws InvalidArgument if the experiment has no objective or no results, or if its scheduler
  // changed configs.
  explicit Recording(const Experiment& experiment);

  [[nodiscard]] const Objective& objective() const { return rules_.objectives.front(); }
  // The most trials that ran at once.
  [[nodiscard]] std::int64_t workers() const { return workers_; }

  // Without a scheduler, each trial runs as far as it was recorded. Throws InvalidArgument for a
  // scheduler that changes configs.
  [[nodiscard]] Summary replay(std::shared_ptr<Scheduler> scheduler, std::int64_t workers) const;

 private:
  struct RecordedTrial {
    std::vector<std::shared_ptr<const Map>> results;
    bool was_cut = false;  // it ended, or was read, before it completed or failed
    bool has_failed = false;
  };

  RankingRules rules_;
  std::int64_t workers_ = 1;
  std::vector<RecordedTrial> trials_;
};

}  // namespace tunewright
