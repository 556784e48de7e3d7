#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/options.h"
#include "tunewright/scheduler.h"

namespace tunewright {

// The result keys that hold time and score. An unset metric or mode is the experiment's.
struct ScoreOptions {
  std::string time_attr;
  std::optional<std::string> metric;
  std::optional<Mode> mode;

  void read(OptionReader& reader);
};

std::optional<Mode> read_mode(OptionReader& reader);

struct TimedScore {
  double time;   // never NaN
  double score;  // higher is better; may be NaN
};

// The base of the schedulers that compare scores. It keeps the objective and versions the state.
class ScoringScheduler : public Scheduler {
 public:
  // Also forgets all trials, so that one object can serve a second experiment.
  void prepare(const std::optional<Objective>& objective, std::uint64_t seed) final;
  [[nodiscard]] Map describe() const final;
  [[nodiscard]] Value save() const final;
  bool load(const Value& state) final;

 protected:
  // `name` is the scheduler's name in make_scheduler.
  ScoringScheduler(std::string name, ScoreOptions scoring);

  [[nodiscard]] const ScoreOptions& scoring() const { return scoring_; }
  // Throws InvalidArgument if the metric or the mode is unknown.
  void require_objective() const;
  // Nothing if the result lacks the time or the metric.
  [[nodiscard]] std::optional<TimedScore> read(const Map& result) const;

 private:
  virtual void reset(std::uint64_t seed) = 0;
  // The options on which the saved state depends. State saved under other values is not loaded.
  [[nodiscard]] virtual Map state_options() const = 0;
  // The options that may change without invalidating the saved state.
  [[nodiscard]] virtual Map other_options() const { return {}; }
  [[nodiscard]] virtual Map save_state() const = 0;
  // Called on a scheduler that has just been reset.
  virtual void load_state(const Map& state) = 0;

  [[nodiscard]] Map settings() const;

  std::string name_;
  ScoreOptions given_;
  ScoreOptions scoring_;
};

// How many trials are pending or paused.
std::size_t count_waiting(const TrialView& view);

}  // namespace tunewright
