#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "model/ranking.h"

namespace tunewright {

class Experiment;

// The records of a run's best finished trials. The controller keeps no finished trial.
class LeadingTrials {
 public:
  struct Entry {
    const Trial* trial = nullptr;
    Ranked ranked;
  };

  LeadingTrials(RankingRules rules, std::size_t count) : leaders_(std::move(rules), count) {}

  // For a resumed run: takes the trials that finished before.
  void add_stored(const Experiment& experiment, std::span<const TrialId> finished);
  void add(const Trial& finished);
  // From now on, the runs of the experiment's recommended config lead.
  void confirm(const Experiment& experiment);

  // The best `count` of these and the unfinished trials, best first. Valid until the next `add`.
  [[nodiscard]] std::vector<Entry> ranking(std::span<const Trial* const> unfinished,
                                           std::size_t count) const;

 private:
  Leaders leaders_;
  std::map<TrialId, Trial> records_;  // of leaders_.kept(), and perhaps of some former leaders
  std::vector<Trial> confirmed_;
};

}  // namespace tunewright
