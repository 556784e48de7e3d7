#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tunewright/trial.h"
#include "tunewright/value.h"

namespace tunewright {

// What a scheduler may ask about the experiment. Valid only during the call that received it.
class TrialView {
 public:
  virtual ~TrialView() = default;

  [[nodiscard]] virtual Status status(TrialId trial) const = 0;
  [[nodiscard]] virtual std::size_t count(Status status) const = 0;
  // The earliest added trial with this waiting status for which can_start holds.
  [[nodiscard]] virtual std::optional<TrialId> first_startable(Status status) const = 0;
  // Whether the search has trials left that it has not added yet.
  [[nodiscard]] virtual bool expects_trials() const { return false; }

  // The methods below take a live trial, or the trial that the current call is about.

  // Whether the trial fits the free resources, its last process is gone and its checkpoint is
  // ready.
  [[nodiscard]] virtual bool can_start(TrialId trial) const = 0;
  [[nodiscard]] virtual const std::string& name(TrialId trial) const = 0;  // "1f2e3_00007"
  [[nodiscard]] virtual const std::string& tag(TrialId trial) const = 0;
  [[nodiscard]] virtual const Map& config(TrialId trial) const = 0;
  // The last stored result, empty before the first. A result is stored before it is judged.
  [[nodiscard]] virtual const Map& last_result(TrialId trial) const = 0;
  // The training_iteration of the checkpoint that effect::Offer would hold now. Nothing if the
  // trial has no checkpoint and cannot be asked for one.
  [[nodiscard]] virtual std::optional<std::int64_t> checkpoint_iteration(TrialId trial) const = 0;
};

// How much training a result stands for, on the scale of a multi-fidelity scheduler such as BOHB's.
// A searcher compares only results of equal fidelity.
struct Fidelity {
  std::optional<double> budget;  // the milestone that the result has reached; none between two
};

// What a scheduler may request besides its answer. Effects are carried out in order, after the
// call has returned and its answer has changed the trial's status.
namespace effect {

// Ends a live trial. The scheduler's on_complete or on_remove follows.
struct Stop {
  TrialId trial;
};
// Pauses a running trial at its next result.
struct Pause {
  TrialId trial;
};
// Makes a paused trial pending.
struct Release {
  TrialId trial;
};
// Keeps a checkpoint of the trial's present state, its offer, for other trials to copy. It replaces
// the trial's earlier offer.
struct Offer {
  TrialId trial;
};
// Releases the checkpoint that the trial has offered.
struct Withdraw {
  TrialId trial;
};
// Gives a trial another config and tag. With a donor, it goes on from the donor's offer; without,
// from its own present state. A running trial is switched in place.
struct Reconfigure {
  TrialId trial;
  Map config;
  std::string tag;
  std::optional<TrialId> donor;
};
// Gives a trial other resources from its next start on.
struct Resize {
  TrialId trial;
  Resources resources;
};
// Adds a field to the result being judged, before the searcher and the logs see it.
struct Annotate {
  std::string key;
  Value value;
};
// Tells the searcher the fidelity of the result being judged. Result files and Python searchers
// show it as the field "hyperband_info".
struct SetFidelity {
  Fidelity fidelity;
};
// Tells the searcher that a trial has paused or is free to run again.
struct TellSearcher {
  TrialId trial;
  bool paused;
};
// Appends a line to a file in the experiment's directory. If the file `copy_from` exists there,
// it first replaces `file`.
struct Log {
  std::string file;
  std::string line;
  std::string copy_from;
};
// Shows a message to the user; a run shows the same text once.
struct Warn {
  std::string message;
};
struct StopExperiment {};

}  // namespace effect

using Effect =
    std::variant<effect::Stop, effect::Pause, effect::Release, effect::Offer, effect::Withdraw,
                 effect::Reconfigure, effect::Resize, effect::Annotate, effect::TellSearcher,
                 effect::Log, effect::Warn, effect::StopExperiment, effect::SetFidelity>;
using Effects = std::vector<Effect>;

enum class Decision : std::uint8_t { kContinue, kPause, kStop };

struct Verdict {
  Decision decision = Decision::kContinue;
  Effects effects;
};

struct Choice {
  std::optional<TrialId> trial;
  Effects effects;
};

// Decides, result by result, whether a trial goes on, waits or ends, and which waiting trial gets a
// free slot. The defaults are first in, first out.
//
// A scheduler does no I/O and reads no clock, and is called from one thread. A resume calls load,
// repeats the later calls and ignores their answers. So the scheduler's state may depend only on
// the calls it has received and on the view, except for can_start and first_startable.
//
// Each added trial gets one closing call: on_complete, on_error or on_remove, also after kStop. A
// closed trial that the user runs again is added again. Results that repeat earlier steps, after a
// restart from a checkpoint, are not delivered.
class Scheduler {
 public:
  struct Traits {
    // The scheduler pauses trials in favour of waiting ones, so one unstarted trial is kept in the
    // queue.
    bool wants_queue = false;
    // A concurrency limit bounds only running trials, not paused ones.
    bool limits_running_only = false;
    // The scheduler ends weak trials before they finish.
    bool stops_early = false;
    // The scheduler changes configs, which would mislead a model-based searcher.
    bool changes_configs = false;
    // `choose` is asked before a new trial is added, and names none to get one. It is asked again,
    // with expects_trials false, if the search has none to give. It must change no state.
    bool resumes_first = false;
    // The scheduler's annotations are part of the objective, so it also gets the results that end
    // a trial, and those of reruns. Its decisions on these are ignored.
    bool amends_results = false;
  };

  virtual ~Scheduler() = default;

  [[nodiscard]] virtual Traits traits() const { return {}; }
  // Called before the first trial with the experiment's first objective, if it has one. Throws
  // InvalidArgument if the scheduler needs an objective and has none, or contradicts this one.
  virtual void prepare(const std::optional<Objective>& objective, std::uint64_t seed);
  // Called after `prepare`, for a scheduler that weighs more than the first objective.
  virtual void serve(const std::vector<Objective>& /*objectives*/,
                     const std::vector<std::string>& /*result_constraints*/) {}

  virtual Effects on_add(const TrialView& view, TrialId trial);
  virtual Verdict on_result(const TrialView& view, TrialId trial, const Map& result);
  // A running trial ended normally. `result` is its last one, perhaps seen before, or empty.
  virtual Effects on_complete(const TrialView& view, TrialId trial, const Map& result);
  // A trial failed with no retry left.
  virtual Effects on_error(const TrialView& view, TrialId trial);
  // A waiting trial was ended.
  virtual Effects on_remove(const TrialView& view, TrialId trial);
  // Picks a waiting trial that can start. A call that returns neither a trial nor an effect must
  // change no state.
  virtual Choice choose(const TrialView& view);

  // The scheduler's "name" and options, which the experiment stores.
  [[nodiscard]] virtual Map describe() const;
  // All state, the random generator included.
  [[nodiscard]] virtual Value save() const { return {}; }
  // Called after prepare. Returns false, and changes nothing, if the state is of another version;
  // the whole history is then repeated instead.
  virtual bool load(const Value& state);
};

// Ends trials, or the whole experiment, from results alone. Saved and replayed like a Scheduler.
class Stopper {
 public:
  virtual ~Stopper() = default;

  // Called before the first trial.
  virtual void prepare(const std::vector<Objective>& /*objectives*/) {}
  // Called after `prepare`, with the experiment's constraints on results.
  virtual void serve(const std::vector<std::string>& /*result_constraints*/) {}
  // Whether this result ends its trial.
  virtual bool should_stop(TrialId trial, const Map& result) = 0;
  // Polled, also while no results arrive. `elapsed_s` is running time, over all resumes.
  virtual bool should_stop_all(double elapsed_s);
  // While this holds no new config is tried, but the live trials go on to their ends.
  [[nodiscard]] virtual bool has_ended_search() const { return false; }
  // Called when a trial has ended, so that its state can be dropped.
  virtual void forget(TrialId trial);

  // The stopper's "name" and options, which the run checks against its other settings.
  [[nodiscard]] virtual Map describe() const { return {}; }

  [[nodiscard]] virtual Value save() const { return {}; }
  virtual bool load(const Value& state);
};

}  // namespace tunewright
