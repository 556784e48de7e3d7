#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/options.h"
#include "tunewright/scheduler.h"

namespace tunewright {

// Where a result's time and score are found. The experiment supplies what is unset.
struct Yardstick {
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

// What the schedulers that compare scores have in common: an objective and versioned state.
class ScoringScheduler : public Scheduler {
 public:
  // Also forgets all trials, so that one object can serve a second experiment.
  void prepare(const std::optional<Objective>& objective, std::uint64_t seed) final;
  [[nodiscard]] Map describe() const final;
  [[nodiscard]] Value save() const final;
  bool load(const Value& state) final;

 protected:
  // `name` is the one that make_scheduler knows.
  ScoringScheduler(std::string name, Yardstick yardstick);

  [[nodiscard]] const Yardstick& yardstick() const { return yardstick_; }
  // Throws InvalidArgument if the metric or the mode is unknown.
  void require_objective() const;
  // Nothing if the result lacks the time or the metric.
  [[nodiscard]] std::optional<TimedScore> read(const Map& result) const;

 private:
  virtual void restart(std::uint64_t seed) = 0;
  // The options that give the state its meaning: it is loaded only under equal ones.
  [[nodiscard]] virtual Map rules() const = 0;
  // The other options.
  [[nodiscard]] virtual Map details() const { return {}; }
  [[nodiscard]] virtual Map save_state() const = 0;
  // Called on a scheduler that has just been restarted.
  virtual void load_state(const Map& state) = 0;

  [[nodiscard]] Map settings() const;

  std::string name_;
  Yardstick given_;
  Yardstick yardstick_;
};

// How many trials are pending or paused.
std::size_t count_waiting(const TrialView& view);

}  // namespace tunewright
