#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/expression.h"
#include "schedule/curve_board.h"
#include "schedule/pausing.h"
#include "schedule/restart_cost.h"
#include "schedule/scoring_scheduler.h"

namespace tunewright {

// Pauses, resumes and starts trials by what their curves promise. Each time that a trial has
// doubled its age, it goes on only if the CurveBoard says that it has earned that and can still
// win. Otherwise it pauses, or stops if it is far behind, has no checkpoint, or is costly to
// restart.
class AutoScheduler final : public ScoringScheduler {
 public:
  struct Options {
    ScoreOptions scoring{.time_attr = "training_iteration"};
    std::optional<double> max_t;
    std::optional<double> pause_cost;  // in units of time_attr; by default it is measured

    void read(OptionReader& reader);
  };

  explicit AutoScheduler(Options options);

  [[nodiscard]] Traits traits() const override { return kPromotingTraits; }
  void serve(const std::vector<Objective>& objectives,
             const std::vector<std::string>& result_constraints) override;
  Verdict on_result(const TrialView& view, TrialId trial, const Map& result) override;
  Effects on_complete(const TrialView& view, TrialId trial, const Map& result) override;
  Effects on_error(const TrialView& view, TrialId trial) override;
  Effects on_remove(const TrialView& view, TrialId trial) override;
  Choice choose(const TrialView& view) override;

 private:
  struct Curve {
    std::size_t rungs = 0;       // how many it has reached
    std::vector<double> losses;  // at the latest of them
    double time = 0;             // of its latest result
    bool is_due = false;         // it is to be judged at its next checkpoint
  };

  void reset(std::uint64_t seed) override;
  [[nodiscard]] Map state_options() const override;
  [[nodiscard]] Map other_options() const override;
  [[nodiscard]] Map save_state() const override;
  void load_state(const Map& state) override;

  // Nothing unless the result has every objective.
  [[nodiscard]] std::optional<std::vector<double>> losses_of(const Map& result) const;
  // A constraint that the result says nothing about counts as met.
  [[nodiscard]] double violation_of(const Map& result) const;
  [[nodiscard]] double time_of(std::size_t rung) const;
  [[nodiscard]] std::vector<CurveBoard::Standing> standings(std::size_t rung) const;
  [[nodiscard]] bool deserves_more(const CurveBoard::Standing& standing, bool is_ending) const;
  Effects record(const TrialView& view, TrialId trial, const std::vector<double>& losses,
                 double violation);
  [[nodiscard]] Decision judge(const TrialView& view, TrialId trial, bool has_checkpoint) const;

  Options options_;
  std::vector<Objective> objectives_;  // if there are several
  std::vector<Expression> constraints_;
  CurveBoard board_;
  RestartCost restart_cost_;
  std::map<TrialId, Curve> curves_;  // of the live trials
  double first_rung_ = 0;            // its time; 0 before the first result
  double full_length_ = 0;           // of the longest training that came to its end; 0 before one
};

}  // namespace tunewright
