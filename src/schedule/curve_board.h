#pragma once

#include <cmath>
#include <deque>
#include <optional>
#include <vector>

#include "schedule/state.h"

namespace tunewright {

// The trials' losses at rungs that lie a constant factor apart in time, and what those promise.
class CurveBoard {
 public:
  struct Entry {
    TrialId trial = 0;
    std::vector<double> losses;  // one per objective, all finite
    std::vector<double> gains;   // how far each has fallen since the rung below; 0 on the first
    double violation = 0;  // of the constraints on results; less comes first, whatever the losses
  };
  struct Standing {
    TrialId trial = 0;
    // The trial's rank, counted from 1, over the number of trials that the rung should promote.
    // So up to 1 it has earned its promotion.
    double quota_used = 0;
    bool is_first = false;  // in some objective
    bool can_win = true;    // at a hopeful pace it would still beat the best loss so far
  };

  // A rung keeps its latest entries. Returns the trial that makes room, if any.
  std::optional<TrialId> add(std::size_t rung, Entry entry);
  // Takes the first objective's loss of every feasible result.
  void see(TrialId trial, double loss);

  [[nodiscard]] std::size_t size() const { return rungs_.size(); }
  // Best first. `rungs_left` says how far a full training goes on from this rung.
  [[nodiscard]] std::vector<Standing> standings(std::size_t rung, double rungs_left) const;

  void save(NumberWriter& writer) const;
  void load(NumberReader& reader);

 private:
  [[nodiscard]] std::vector<const Entry*> ranked(std::size_t rung) const;
  [[nodiscard]] double promoted_share(std::size_t rung,
                                      const std::vector<const Entry*>& order) const;
  [[nodiscard]] bool do_early_leaders_turn() const;
  [[nodiscard]] std::optional<double> hopeful_gain(std::size_t rung) const;

  std::vector<std::deque<Entry>> rungs_;
  double best_loss_ = HUGE_VAL;
  std::vector<double> best_path_;  // by rung, the losses on the way to it; NaN where unknown
};

}  // namespace tunewright
