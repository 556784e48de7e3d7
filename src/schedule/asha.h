#pragma once

#include <limits>
#include <unordered_map>
#include <vector>

#include "base/random.h"
#include "schedule/running_quantile.h"
#include "schedule/scoring_scheduler.h"

namespace tunewright {

// Asynchronous successive halving (Li et al. 2020, "A System for Massively Parallel Hyperparameter
// Tuning"), in the form that stops trials and never pauses them.
class Asha final : public ScoringScheduler {
 public:
  struct Options {
    ScoreOptions scoring{.time_attr = "training_iteration"};
    double max_t = 100;
    double grace_period = 1;      // the lowest rung
    double reduction_factor = 4;  // the best 1/reduction_factor pass each rung
    std::int64_t brackets = 1;    // each further bracket starts one rung higher
    bool stop_last_trials = true;
    bool stop_on_nan = false;

    void read(OptionReader& reader);
  };

  explicit Asha(Options options);

  [[nodiscard]] Traits traits() const override { return {.stops_early = true}; }
  Effects on_add(const TrialView& view, TrialId trial) override;
  Verdict on_result(const TrialView& view, TrialId trial, const Map& result) override;
  Effects on_complete(const TrialView& view, TrialId trial, const Map& result) override;

  // The times of the first bracket's rungs, rising.
  [[nodiscard]] const std::vector<double>& milestones() const { return milestones_; }
  [[nodiscard]] std::int64_t num_stopped() const { return num_stopped_; }

 private:
  struct TrialRungs {
    std::size_t bracket = 0;
    double last_time = std::numeric_limits<double>::quiet_NaN();
    bool stopped = false;
    std::vector<bool> has_scored;  // whether each milestone's rung has counted the trial
  };

  void reset(std::uint64_t seed) override;
  [[nodiscard]] Map state_options() const override;
  [[nodiscard]] Map save_state() const override;
  void load_state(const Map& state) override;

  TrialRungs& rungs_of(TrialId trial);
  std::size_t draw_bracket();
  // The rung that counts the trial's score at this time, or null. A rung counts a trial once.
  RunningQuantile* claim_rung(TrialRungs& trial, double time);
  Verdict decide(TrialRungs& trial, const TimedScore& scored);
  Verdict decide_on_nan();

  Options options_;
  std::vector<double> milestones_;
  std::vector<std::vector<RunningQuantile>> rungs_;  // bracket s has one per milestone from s on
  // Keeps failed and removed trials, so that no rung counts them twice if they run again.
  std::unordered_map<TrialId, TrialRungs> trials_;
  Rng rng_;
  std::int64_t num_stopped_ = 0;
  bool warned_of_nan_ = false;
};

}  // namespace tunewright
