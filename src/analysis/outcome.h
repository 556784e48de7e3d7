#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/record.h"

namespace tunewright {

class Experiment;

// What became of a trial. Unlike Status, it tells the ways in which a trial terminates apart.
enum class TrialOutcome : std::uint8_t {
  kCompleted,
  kStoppedEarly,  // by the scheduler, or on request
  kCutShort,      // by the end of the experiment
  kFailed,
  kRunning,
  kPaused,
  kPending,
};
inline constexpr std::size_t kOutcomes = 7;

// "completed", "stopped early" and so on.
std::string_view to_string(TrialOutcome outcome);
constexpr bool has_ended(TrialOutcome outcome) { return outcome <= TrialOutcome::kFailed; }

// A setting of the experiment's scheduler, or of the built-in one that it subclasses. May be null.
const Value* scheduler_setting(const Map& definition, std::string_view key);

// A scheduler also stops the trials that go all the way. Such a trial is completed if it has
// reached max_t or, where there is no max_t, if no trial has run for more iterations.
class OutcomeRules {
 public:
  // Takes an experiment's definition.
  explicit OutcomeRules(const Map& definition = {});

  // The result key in which a trial's length is measured.
  [[nodiscard]] const std::string& length_key() const { return length_key_; }
  [[nodiscard]] double length_of(const Trial& trial) const;

  // `longest` is the greatest length of any trial in the experiment.
  [[nodiscard]] TrialOutcome outcome_of(Status status, EndReason reason, double length,
                                        double longest) const;
  [[nodiscard]] TrialOutcome outcome_of(const Trial& trial, double longest = INFINITY) const;

 private:
  std::optional<double> max_t_;
  std::string length_key_;
};

// By trial number.
std::vector<TrialOutcome> outcomes_of(const Experiment& experiment);

}  // namespace tunewright
