#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/rerun.h"

namespace tunewright {

// One trial as a measurement of its config.
struct Measurement {
  TrialId trial = 0;
  std::string config_key;  // equal for equal configs
  std::optional<Rerun> rerun;
  bool is_defaults = false;
  std::optional<double> loss;  // nothing if the trial has failed or has not reported one
  bool is_complete = false;    // it has trained to its end
  bool is_feasible = true;

  // Without the outcome. `varied` and `memo` are as in TrialPlan.
  static Measurement of(TrialId trial, const Map& varied, const Value& memo);
};

// The size, mean and scatter of some losses.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;  // the sum of the squared deviations

  void add(double loss);
};

// The complete runs of one config, or else one incomplete run.
struct ConfigRuns {
  TrialId first = 0;
  std::vector<TrialId> trials;  // the feasible ones, best first
  Moments all;
  Moments reruns;
  bool is_complete = true;
  bool is_defaults = false;
  bool has_diverged = false;  // a run's loss was not finite

  // Most of its runs meet the constraints on results, and none has diverged.
  [[nodiscard]] bool is_eligible() const {
    return !has_diverged && 2 * static_cast<double>(trials.size()) > all.count;
  }
};

// The variance of a config's loss from run to run, pooled over configs.
struct Noise {
  double variance = 0;
  double freedom = 0;  // the degrees of freedom; 0 if no config has run twice
};

// An experiment's measurements, grouped by config.
class Evidence {
 public:
  // The measurements must be in the order of their trials.
  explicit Evidence(std::span<const Measurement> measurements);

  [[nodiscard]] const std::vector<ConfigRuns>& configs() const { return configs_; }
  // These two give null if there is no such config with a complete run.
  [[nodiscard]] const ConfigRuns* config_of(TrialId first) const;
  [[nodiscard]] const ConfigRuns* defaults() const;
  [[nodiscard]] const Noise& noise() const { return noise_; }
  // The latest measurement that is a rerun, or null.
  [[nodiscard]] const Measurement* latest_rerun() const { return latest_rerun_; }

  // The priors of the eligible configs, updated with each one's own runs, best first. A posterior
  // has no winner's curse: a config that is lucky once is drawn back to its prior.
  [[nodiscard]] std::vector<Belief> posteriors(std::span<const Belief> priors) const;

 private:
  void pool_noise();

  std::vector<ConfigRuns> configs_;  // by rising first trial
  Noise noise_;
  const Measurement* latest_rerun_ = nullptr;
};

}  // namespace tunewright
