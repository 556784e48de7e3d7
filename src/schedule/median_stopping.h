#pragma once

#include <limits>
#include <unordered_map>

#include "schedule/running_averages.h"
#include "schedule/scoring_scheduler.h"

namespace tunewright {

// Stops a trial whose best score is below the median of the others' running averages (Golovin et
// al. 2017, "Google Vizier: A Service for Black-Box Optimization").
class MedianStopping final : public ScoringScheduler {
 public:
  struct Options {
    ScoreOptions scoring{.time_attr = "time_total_s"};
    double grace_period = 60;
    std::int64_t min_samples_required = 3;
    // With too few peers to be judged, a trial yields its slot after running this long.
    double min_time_slice = 0;
    // If false, a trial below the median is paused, and finishes once no other trial is pending.
    bool hard_stop = true;

    void read(OptionReader& reader);
  };

  explicit MedianStopping(Options options);

  [[nodiscard]] Traits traits() const override {
    return {.wants_queue = true, .stops_early = true};
  }
  Effects on_add(const TrialView& view, TrialId trial) override;
  Verdict on_result(const TrialView& view, TrialId trial, const Map& result) override;
  Effects on_complete(const TrialView& view, TrialId trial, const Map& result) override;

  [[nodiscard]] std::int64_t num_stopped() const { return num_stopped_; }

 private:
  struct TrialStats {
    double best = std::numeric_limits<double>::quiet_NaN();
    double last_time = std::numeric_limits<double>::quiet_NaN();  // of the latest result
    double yielded_at = -std::numeric_limits<double>::infinity();
    bool has_lost = false;
  };

  void reset(std::uint64_t seed) override;
  [[nodiscard]] Map state_options() const override;
  [[nodiscard]] Map save_state() const override;
  void load_state(const Map& state) override;

  void record(TrialId trial, TrialStats& stats, const TimedScore& scored);
  Decision decide(const TrialView& view, TrialId trial, TrialStats& stats, double time);
  [[nodiscard]] bool is_below_median(TrialId trial, double time, double best,
                                     RunningAverages::Split split) const;

  Options options_;
  RunningAverages averages_;
  std::unordered_map<TrialId, TrialStats> stats_;
  std::int64_t num_stopped_ = 0;
};

}  // namespace tunewright
