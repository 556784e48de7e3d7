#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "schedule/scoring_scheduler.h"

namespace tunewright {

// Races configs over folds or instances (Maron and Moore 1993). Each result is one fold's score,
// and `time_attr` tells the fold. A trial stops once a paired test says that it cannot catch up
// with the leader.
//
// A result's metric is replaced by an estimate of the trial's mean over all folds, so that
// searchers and rankings compare like with like. The fold's own score moves to "fold_score".
class Racing final : public ScoringScheduler {
 public:
  struct Options {
    ScoreOptions scoring{.time_attr = "training_iteration"};
    std::int64_t min_folds = 2;
    double confidence = 0.95;

    void read(OptionReader& reader);
  };

  explicit Racing(Options options);

  [[nodiscard]] Traits traits() const override {
    return {.stops_early = true, .amends_results = true};
  }
  Effects on_add(const TrialView& view, TrialId trial) override;
  Verdict on_result(const TrialView& view, TrialId trial, const Map& result) override;
  Effects on_complete(const TrialView& view, TrialId trial, const Map& result) override;

 private:
  using Scores = std::map<double, double>;  // by fold

  void reset(std::uint64_t seed) override;
  [[nodiscard]] Map state_options() const override;
  [[nodiscard]] Map save_state() const override;
  void load_state(const Map& state) override;

  [[nodiscard]] std::vector<double> gaps_to_leader(const Scores& scores) const;
  [[nodiscard]] bool cannot_win(const std::vector<double>& gaps) const;

  Options options_;
  std::map<TrialId, Scores> trials_;  // the live ones, and failed ones that may go on
  Scores leader_;                     // the best of the ended trials that have the most folds
  std::deque<double> variances_;      // of the latest ended trials' gaps to the leader
};

}  // namespace tunewright
