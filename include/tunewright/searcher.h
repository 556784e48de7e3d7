#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "tunewright/parameter.h"
#include "tunewright/trial.h"
#include "tunewright/value.h"

namespace tunewright {

// The search space and the objectives, as a searcher sees them. Losses are minimised.
struct Problem {
  std::vector<Parameter> parameters;
  std::size_t objectives = 1;
  std::size_t result_constraints = 0;
  // Whether a point meets the constraints on parameters. Empty if there are none.
  std::function<bool(const Point&)> allows;
  std::optional<std::int64_t> budget;  // the number of trials, if known
  bool early_stopping = false;         // a scheduler ends weak trials before they finish
  bool allow_repeats = false;          // a point may be proposed twice
  std::uint64_t seed = 0;
  bool is_noisy = false;  // the user expects runs of one point to differ, and some are repeated
  // Set if time or cost is limited. Gives the share of that budget which is spent, from 0 to 1.
  std::function<double()> spent_share;
};

// All that is known about one trial.
struct Observation {
  enum class State : std::uint8_t {
    kRunning,    // started or about to; `losses` are its latest, if it has reported
    kCompleted,  // ran to its end
    kStopped,    // ended early by a scheduler
    kFailed,     // raised, crashed or timed out
    kAbandoned,  // ended for a reason that says nothing about its point
  };
  // The first objective's loss at one fidelity: a budget that the scheduler has set.
  struct Milestone {
    double budget = 0;
    double loss = 0;
  };

  TrialId trial = 0;  // negative for a warm start's trials
  State state = State::kRunning;
  Point point;
  // One per objective, lower being better, or empty. They may be NaN or infinite.
  std::vector<double> losses;
  // One per constraint on results, met if <= 0, or empty.
  std::vector<double> violations;
  double step = 0;  // training_iteration of the latest result
  std::vector<Milestone> milestones;
  Value memo;  // from the Suggestion; null if the point came from elsewhere
  // What the trial has cost so far, if Problem::spent_share is set and that is known. Otherwise 0.
  double cost = 0;
  // Above 0, the number of a warm start's experiment. Its data, and so its losses, may be others.
  std::int64_t experiment = 0;
};

struct Suggestion {
  Point point;
  // Searcher data that cannot be recomputed from observations, such as fitted kernel parameters.
  // It is stored with the trial and comes back in the trial's observations.
  Value memo;
};

// Proposes points. Does no I/O and reads no clock. Called from one thread at a time.
//
// A resume builds a new searcher and repeats, in their order, each trial's first observation and
// its final one, then the latest of each running trial. It does not repeat suggest. For an exact
// resume, a suggestion may depend only on those observations, the seed, the trial's number and the
// spent share.
class Searcher {
 public:
  virtual ~Searcher() = default;

  // Called once, before any other method. Throws InvalidArgument if this searcher cannot handle the
  // problem; the message should name a searcher that can.
  virtual void prepare(const Problem& problem) = 0;
  // A later observation of a trial replaces its earlier one, even a final one.
  virtual void observe(const Observation& observation) = 0;
  // Returns nothing once a finite space is used up. A suggested point counts as tried only once it
  // has been observed. Throws InvalidArgument if it finds no point that the constraints allow.
  virtual std::optional<Suggestion> suggest(TrialId trial) = 0;
  // The searcher's "name" and options, which the experiment stores.
  [[nodiscard]] virtual Map describe() const;
};

}  // namespace tunewright
