#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tunewright/error.h"
#include "tunewright/scheduler.h"

namespace tunewright {

inline constexpr TrialId kA = 0;
inline constexpr TrialId kB = 1;
inline constexpr TrialId kC = 2;

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr Decision kContinue = Decision::kContinue;
inline constexpr Decision kPause = Decision::kPause;
inline constexpr Decision kStop = Decision::kStop;

// Drives a scheduler by hand: keeps the trials, answers its questions and carries out its effects.
class Bench : public TrialView {
 public:
  struct Trial {
    Status status = Status::kPending;
    std::string name;
    std::string tag;
    Map config;
    Map last_result;
    bool can_start = true;
    bool can_save = true;
    bool offers = false;
    std::optional<TrialId> copied;  // the donor of its latest exploit
  };

  // The metric is "score" and the mode max, unless the options say otherwise.
  Bench(std::string_view name, const Map& options = {});
  explicit Bench(std::unique_ptr<Scheduler> scheduler);

  TrialId add(Map config = {});
  void add_running(int count, const Map& config = {});
  // A running trial that the scheduler is not told of.
  TrialId add_unannounced();
  void add_again(TrialId trial);
  Decision report(TrialId trial, double time, double value);
  Decision report(TrialId trial, const Map& result);
  void complete(TrialId trial, double time, double value);
  void fail(TrialId trial);
  void remove(TrialId trial);
  std::optional<TrialId> choose();
  // Goes on with a new scheduler, built from this one's description and state.
  void reload();

  [[nodiscard]] Map result(double time, double value) const;
  Trial& operator[](TrialId trial) { return trials.at(static_cast<std::size_t>(trial)); }
  [[nodiscard]] const Trial& at(TrialId trial) const {
    return trials.at(static_cast<std::size_t>(trial));
  }
  template <typename Kind>
  Kind& as() {
    return dynamic_cast<Kind&>(*scheduler);
  }
  // The effects of this kind since `effects` was last cleared.
  template <typename Kind>
  [[nodiscard]] std::vector<Kind> all() const {
    std::vector<Kind> found;
    for (const Effect& effect : effects) {
      if (const Kind* match = std::get_if<Kind>(&effect)) {
        found.push_back(*match);
      }
    }
    return found;
  }
  [[nodiscard]] std::vector<TrialId> told_searcher(bool paused) const;
  // The budget of the latest fidelity that the scheduler set.
  [[nodiscard]] std::optional<double> budget() const;

  [[nodiscard]] Status status(TrialId trial) const override { return at(trial).status; }
  [[nodiscard]] std::size_t count(Status status) const override;
  [[nodiscard]] std::optional<TrialId> first_startable(Status status) const override;
  [[nodiscard]] bool expects_trials() const override { return has_more_trials; }
  [[nodiscard]] bool can_start(TrialId trial) const override { return at(trial).can_start; }
  [[nodiscard]] const std::string& name(TrialId trial) const override { return at(trial).name; }
  [[nodiscard]] const std::string& tag(TrialId trial) const override { return at(trial).tag; }
  [[nodiscard]] const Map& config(TrialId trial) const override { return at(trial).config; }
  [[nodiscard]] const Map& last_result(TrialId trial) const override {
    return at(trial).last_result;
  }
  [[nodiscard]] std::optional<std::int64_t> checkpoint_iteration(TrialId trial) const override;

  std::unique_ptr<Scheduler> scheduler;
  std::deque<Trial> trials;
  Effects effects;
  bool carries_out_answers = true;  // PAUSE and STOP change the status
  bool stores_results = true;
  bool has_more_trials = false;
  bool sends_closing_calls = false;  // after a stop by the scheduler

 private:
  void apply(const Effects& requested);

  std::string time_attr_;
  std::string metric_;
};

// Trials 0 and 1 report (i, 100 * i) for i up to 9 and (i, 450) for i up to 4, times `sign`.
void warm_up(Bench& bench, double sign = 1);
// Trials 0, 1 and 2 report NaN, +inf and -inf at times 0 to 9, one after another.
void report_odd_values(Bench& bench);
void end_with_odd_values(Bench& bench);

// The message of the InvalidArgument that these options cause, or empty.
std::string refusal(std::string_view name, const Map& options);

}  // namespace tunewright
