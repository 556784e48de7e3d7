#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/options.h"
#include "tunewright/scheduler.h"

namespace tunewright {

// Ends a trial at its n-th result.
class MaximumIterationStopper final : public Stopper {
 public:
  explicit MaximumIterationStopper(std::int64_t max_iter);

  bool should_stop(TrialId trial, const Map& result) override;
  void forget(TrialId trial) override { counts_.erase(trial); }
  [[nodiscard]] Map describe() const override {
    return {{"name", "maximum_iteration"}, {"max_iter", max_iter_}};
  }
  [[nodiscard]] Value save() const override;
  bool load(const Value& state) override;

 private:
  std::int64_t max_iter_;
  std::unordered_map<TrialId, std::int64_t> counts_;
};

// Ends the experiment after some running time.
class TimeoutStopper final : public Stopper {
 public:
  explicit TimeoutStopper(double timeout_s);

  bool should_stop(TrialId /*trial*/, const Map& /*result*/) override { return false; }
  bool should_stop_all(double elapsed_s) override { return elapsed_s >= timeout_s_; }
  [[nodiscard]] Map describe() const override {
    return {{"name", "timeout"}, {"timeout", timeout_s_}};
  }

 private:
  double timeout_s_;
};

// Ends a trial whose metric has stopped moving. Results that lack the metric do not count.
class TrialPlateauStopper final : public Stopper {
 public:
  struct Options {
    std::string metric;
    double std = 0.01;              // a window with a smaller deviation is a plateau
    std::int64_t num_results = 4;   // the window's length
    std::int64_t grace_period = 4;  // results before a trial may be stopped
    // A plateau counts only once the metric has reached this value. Needs a mode.
    std::optional<double> metric_threshold;
    std::optional<Mode> mode;

    void read(OptionReader& reader);
  };

  explicit TrialPlateauStopper(Options options);

  bool should_stop(TrialId trial, const Map& result) override;
  void forget(TrialId trial) override { histories_.erase(trial); }
  [[nodiscard]] Map describe() const override;
  [[nodiscard]] Value save() const override;
  bool load(const Value& state) override;

 private:
  struct History {
    std::int64_t count = 0;
    std::vector<double> window;
  };

  [[nodiscard]] Map settings() const;

  Options options_;
  std::unordered_map<TrialId, History> histories_;
};

// Ends the experiment once its best values agree. Results that lack the metric, or have NaN for it,
// do not count.
class ExperimentPlateauStopper final : public Stopper {
 public:
  struct Options {
    std::string metric;
    double std = 0.001;
    std::int64_t top = 10;
    std::optional<Mode> mode;   // by default the run's if the metric is an objective, or else min
    std::int64_t patience = 0;  // results in a row that must find the plateau

    void read(OptionReader& reader);
  };

  explicit ExperimentPlateauStopper(Options options);

  void prepare(const std::vector<Objective>& objectives) override;
  bool should_stop(TrialId trial, const Map& result) override;
  bool should_stop_all(double elapsed_s) override;
  [[nodiscard]] Map describe() const override;
  [[nodiscard]] Value save() const override;
  bool load(const Value& state) override;

  [[nodiscard]] bool has_plateaued() const { return streak_ > 0; }

 private:
  [[nodiscard]] Map settings(Mode mode) const;

  Options options_;
  std::optional<Mode> mode_;  // unset until it is given, prepared or loaded
  std::vector<double> best_;  // scores, falling
  std::int64_t streak_ = 0;
};

// Ends a trial when a function says so.
class FunctionStopper final : public Stopper {
 public:
  using Function = std::function<bool(TrialId trial, const Map& result)>;

  explicit FunctionStopper(Function function) : function_(std::move(function)) {}

  bool should_stop(TrialId trial, const Map& result) override { return function_(trial, result); }

 private:
  Function function_;
};

// Stops when any of its stoppers does, and shows every result to all of them.
class CombinedStopper final : public Stopper {
 public:
  explicit CombinedStopper(std::vector<std::shared_ptr<Stopper>> parts)
      : parts_(std::move(parts)) {}

  // The stoppers that make up this one, which may be null or combined.
  static std::vector<std::shared_ptr<Stopper>> parts_of(const std::shared_ptr<Stopper>& stopper);

  void serve(const std::vector<std::string>& result_constraints) override;
  [[nodiscard]] bool has_ended_search() const override;
  void prepare(const std::vector<Objective>& objectives) override;
  bool should_stop(TrialId trial, const Map& result) override;
  bool should_stop_all(double elapsed_s) override;
  [[nodiscard]] Map describe() const override;
  void forget(TrialId trial) override;
  [[nodiscard]] Value save() const override;
  bool load(const Value& state) override;

 private:
  std::vector<std::shared_ptr<Stopper>> parts_;
};

}  // namespace tunewright
