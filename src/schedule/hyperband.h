#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "schedule/bracket.h"
#include "schedule/scoring_scheduler.h"

namespace tunewright {

// HyperBand (Li et al. 2018, "Hyperband: A Novel Bandit-Based Approach to Hyperparameter
// Optimization"). The work of a call is bounded by the size of one band.
class HyperBand final : public ScoringScheduler {
 public:
  struct Options {
    ScoreOptions scoring{.time_attr = "training_iteration"};
    double max_t = 81;
    double reduction_factor = 3;
    // If false, the trials that survive the last cut run until they end by themselves.
    bool stop_last_trials = true;
    // The form that BOHB needs (Falkner, Klein and Hutter 2018): brackets open largest first and
    // fill before they are cut, and the searcher learns of budgets and pauses.
    bool for_bohb = false;

    void read(OptionReader& reader);
  };

  explicit HyperBand(Options options);

  [[nodiscard]] Traits traits() const override {
    return {.wants_queue = true, .limits_running_only = true, .stops_early = true};
  }
  Effects on_add(const TrialView& view, TrialId trial) override;
  Verdict on_result(const TrialView& view, TrialId trial, const Map& result) override;
  Effects on_complete(const TrialView& view, TrialId trial, const Map& result) override;
  Effects on_error(const TrialView& view, TrialId trial) override;
  Effects on_remove(const TrialView& view, TrialId trial) override;
  Choice choose(const TrialView& view) override;

  // The brackets that have members, by their number in opening order.
  [[nodiscard]] const std::map<std::int64_t, Bracket>& brackets() const { return brackets_; }
  [[nodiscard]] std::int64_t band_of(std::int64_t bracket) const;
  [[nodiscard]] std::int64_t num_opened() const { return num_opened_; }
  // How many trials the cuts have dropped.
  [[nodiscard]] std::int64_t num_stopped() const { return num_stopped_; }

 private:
  void reset(std::uint64_t seed) override;
  [[nodiscard]] Map state_options() const override;
  [[nodiscard]] Map save_state() const override;
  void load_state(const Map& state) override;

  // Cuts the bracket for as long as all members are at its milestone, then releases the paused
  // members that are short of it. Adds no effect for `reporter`, whose decision the caller returns.
  // Erases the bracket once it is empty. With `may_wait`, a bracket that further trials will join
  // is neither cut nor erased.
  void advance_bracket(const TrialView& view, std::int64_t number, std::optional<TrialId> reporter,
                       Effects& effects, bool may_wait = true);
  Decision decide(const TrialView& view, TrialId trial, const TimedScore& scored, Effects& effects);
  Effects remove_trial(const TrialView& view, TrialId trial);
  [[nodiscard]] TrialId least_advanced(const TrialView& view, TrialId earliest) const;
  Choice release_paused(const TrialView& view);

  Options options_;
  BandShape shape_;
  std::vector<std::int64_t> types_;  // of a band's brackets, in opening order
  std::map<std::int64_t, Bracket> brackets_;
  std::unordered_map<TrialId, std::int64_t> bracket_of_;
  std::int64_t num_opened_ = 0;
  std::int64_t num_stopped_ = 0;
  // How many more trials may join the newest bracket.
  std::int64_t free_seats_ = 0;
  // The engine adds a trial only when a slot is free, where Ray Tune adds them in advance. A member
  // that leaves then frees no seat, or trials that finish in a bracket without cuts would keep it
  // open for ever.
  bool is_filled_lazily_ = false;
};

}  // namespace tunewright
