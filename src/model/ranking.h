#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/record.h"
#include "model/result_constraints.h"
#include "tunewright/trial.h"
#include "tunewright/value.h"

// The one definition of "best" and of the Pareto front. docs/results.md states it for users.
//
// - A trial is ranked if it meets the constraints on results and its value is finite.
// - Ties go to the lower trial number.
// - Failed and unfinished trials are ranked too, but only completed ones are on the Pareto front.
// - The repeats of one config are judged together, constraints included, by their mean. The mean
//   leaves out NaN, and failed repeats unless no other has a value.
// - Under `confirm`, the runs of the recommended config come first.
namespace tunewright {

struct RankingRules {
  std::vector<Objective> objectives;  // at least one; the first decides what is best
  ResultConstraints constraints;
  std::int64_t repeat = 1;         // trial n is a repeat of config n / repeat
  bool finite_only = true;         // if false, infinities are ranked as numbers
  std::vector<TrialId> confirmed;  // the runs that come first, whatever their values

  // With the constraints and repeats of an experiment's definition.
  static RankingRules of(const Map& definition, std::vector<Objective> objectives);
};

// Whether an experiment's definition asks for reruns of the leading configs.
bool confirms(const Map& definition);

// What ranking needs to know of a trial.
struct Candidate {
  TrialId trial = 0;
  std::vector<double> values;  // one per objective; NaN where it has none
  bool is_feasible = true;
  bool has_failed = false;
  bool is_completed =
      true;         // it ran to its end: not failed, unfinished, stopped early or cut short
  Map constrained;  // under repeats, the values that the constraints read
};

// `metrics` holds the trial's latest value of each key.
Candidate candidate_of(const RankingRules& rules, TrialId trial, const Map& metrics);
// Leaves is_completed to the caller, since that depends on the scheduler.
Candidate candidate_of(const RankingRules& rules, const Trial& trial);

struct Ranked {
  TrialId trial = 0;
  double value = 0;          // of the first objective; under repeats, the config's mean
  std::int64_t repeats = 1;  // how many values that mean has
  bool has_failed = false;
  bool is_confirmed = false;

  bool operator==(const Ranked&) const = default;
};

// Up to `count` candidates, best first. A config's repeats stay together, in the order of their own
// values, so the best trial is the best repeat of the best config.
std::vector<Ranked> rank(const RankingRules& rules, std::span<const Candidate> candidates,
                         std::size_t count);
std::optional<Ranked> best_of(const RankingRules& rules, std::span<const Candidate> candidates);

// The completed candidates that no other dominates, by rising number. Under repeats, each config
// on the front is represented by its best repeat.
std::vector<TrialId> pareto_front(const RankingRules& rules, std::span<const Candidate> candidates);

// Follows the best `count` trials while trials end, in any order. Time and memory per trial do not
// grow with the number of trials.
class Leaders {
 public:
  explicit Leaders(RankingRules rules, std::size_t count = 1);

  // Takes each trial as it ends, with or without a value, so that a config's repeats are known to
  // be complete.
  void add(Candidate candidate);
  // Forgets a trial that is to run again.
  void remove(TrialId trial);

  [[nodiscard]] const RankingRules& rules() const { return rules_; }
  [[nodiscard]] std::optional<Ranked> best() const { return best_of(rules_, kept_); }
  // The leaders, and the repeats of configs that have repeats to come. Adding these to a new
  // Leaders restores this one.
  [[nodiscard]] std::span<const Candidate> kept() const { return kept_; }

 private:
  void prune();

  RankingRules rules_;
  std::size_t count_;
  std::vector<Candidate> kept_;
  std::optional<Ranked> last_;  // without repeats, the leader to beat once there are `count`
};

}  // namespace tunewright
