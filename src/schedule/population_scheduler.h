#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/random.h"
#include "schedule/population.h"
#include "schedule/scoring_scheduler.h"

namespace tunewright {

// Population based training (Jaderberg et al. 2017) without its explore step, which a subclass
// supplies: at intervals, a trial among the worst takes over the state of one among the best.
class PopulationScheduler : public ScoringScheduler {
 public:
  struct Options {
    ScoreOptions scoring{.time_attr = "time_total_s"};
    double perturbation_interval = 60;
    double burn_in_period = 0;
    double quantile_fraction = 0.25;  // the share of the worst, and of the best
    bool log_config = true;
    bool require_attrs = true;  // a result without the time or the metric is an error
    bool synch = false;         // members wait for each other, and are compared at equal times
    // Converts a config for the policy log, for example arrays to lists. May be empty.
    std::function<Map(const Map& config)> to_loggable;

    void read(OptionReader& reader);
  };

  struct Stats {
    std::int64_t checkpoints = 0;    // times that a trial was in the top quantile
    std::int64_t perturbations = 0;  // exploits
  };

  [[nodiscard]] Traits traits() const final {
    return {.wants_queue = true, .changes_configs = true};
  }
  Effects on_add(const TrialView& view, TrialId trial) final;
  Verdict on_result(const TrialView& view, TrialId trial, const Map& result) final;
  Effects on_complete(const TrialView& view, TrialId trial, const Map& result) final;
  Effects on_error(const TrialView& view, TrialId trial) final;
  Effects on_remove(const TrialView& view, TrialId trial) final;
  Choice choose(const TrialView& view) final;

  [[nodiscard]] Stats stats() const { return stats_; }
  void reset_stats() { stats_ = {}; }
  // Nothing unless the trial is a member and has completed a perturbation interval.
  [[nodiscard]] std::optional<double> score(TrialId trial) const;

 protected:
  using Member = Population::Member;

  PopulationScheduler(std::string name, Options options);

 private:
  // Adds the keys that the explore step needs and the config lacks.
  virtual void fill(Map& config, Rng& rng) = 0;
  // The config with which `trial` goes on from the donor's state.
  virtual Map explore(const Member& trial, const Member& donor, const Map& donor_config,
                      Rng& rng) = 0;
  // The top-level keys that a perturbed trial's tag shows.
  [[nodiscard]] virtual std::vector<std::string> explored_keys() const = 0;
  // The following hooks are for an explore step that learns from results.
  virtual void observe(TrialId /*trial*/, const TimedScore& /*scored*/, const Map& /*config*/) {}
  virtual void forget(TrialId /*trial*/) {}
  [[nodiscard]] virtual Value save_model() const { return {}; }
  // A null state resets the model.
  virtual void load_model(const Value& /*state*/) {}

  void reset(std::uint64_t seed) final;
  [[nodiscard]] Map state_options() const final;
  [[nodiscard]] Map save_state() const final;
  void load_state(const Map& state) final;

  void warn_once(std::string message, Effects& effects);
  void check_fields(const Map& result, Effects& effects);
  [[nodiscard]] bool have_synced(std::optional<TrialId> except) const;
  void run_round(const TrialView& view, Effects& effects);
  void offer_or_exploit(const TrialView& view, std::size_t rank,
                        const Population::Quantiles& quantiles, Effects& effects);
  void offer(const TrialView& view, TrialId trial, Effects& effects);
  void withdraw(TrialId trial, Effects& effects);
  void exploit(const TrialView& view, const Member& trial, const Member& donor, Effects& effects);
  Effects remove_trial(const TrialView& view, TrialId trial);

  Options options_;
  Population population_;
  Rng rng_;
  Stats stats_;
  double sync_point_;
  double latest_interval_end_ = 0;
  double furthest_ended_ = 0;  // the greatest progress of a trial that has left
  List warnings_;
};

}  // namespace tunewright
