#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "search/budget.h"
#include "tunewright/scheduler.h"
#include "tunewright/searcher.h"

namespace tunewright {

struct Proposal {
  Map config;
  Map varied;  // the searched parameters, by flat key
  Value memo;  // stored with the trial and handed back to adopt
};
// No proposal yet. Ask again after the next event, or after `wake` is called.
struct Wait {
  bool is_working = false;  // another thread is computing the proposal, and will call wake
};
struct Exhausted {
  std::string notice;  // a message for the user, if the source ends before num_samples
};
using Answer = std::variant<Proposal, Wait, Exhausted>;

// Where an experiment's configs come from: random and grid search, a Searcher over a space, or a
// Python object. Called from one thread. Saved and replayed like a Scheduler, except that a replay
// calls adopt without propose.
class Source {
 public:
  struct Context {
    std::vector<Objective> objectives;
    std::optional<std::int64_t> num_samples;  // nothing means no limit
    std::uint64_t seed = 0;
    Scheduler::Traits scheduler;
    // If set, slow work goes to another thread: propose answers Wait, and that thread calls this
    // when the proposal is ready.
    std::function<void()> wake;
    std::shared_ptr<const Budget> budget = std::make_shared<Budget>();
    bool is_noisy = false;  // as in Problem
    bool can_wait = true;   // false if the caller needs a config now, however many trials run
    // Trials come in rounds, each of which waits for the results of the one before.
    bool is_synchronous = false;
  };

  virtual ~Source() = default;

  // Called once, first. Throws InvalidArgument if the source cannot handle this experiment.
  virtual void prepare(const Context& context) = 0;
  // The final number of trials, if it is known.
  [[nodiscard]] virtual std::optional<std::int64_t> total() const = 0;
  // Whether the source learns from results. Its trials then get ids of eight hex digits, and tags
  // that count from 1.
  [[nodiscard]] virtual bool is_adaptive() const = 0;

  // Called repeatedly for the same trial until it returns a proposal. May be called again after
  // Exhausted.
  virtual Answer propose(TrialId trial, const std::string& trial_id) = 0;
  // Called when a proposal has become a trial, or when a finished trial runs again. After a failed
  // `load` the proposal may come from an earlier, narrower space.
  virtual void adopt(TrialId trial, const std::string& trial_id, const Proposal& proposal) = 0;
  // `fidelity` is set if the scheduler assigns fidelities.
  virtual void on_result(TrialId /*trial*/, const Map& /*result*/,
                         const std::optional<Fidelity>& /*fidelity*/) {}
  virtual void on_pause(TrialId /*trial*/, bool /*paused*/) {}
  // Called once when the trial ends. `result` is its last result, which on_result may have seen, or
  // empty.
  virtual void on_end(TrialId /*trial*/, Observation::State /*state*/, const Map& /*result*/) {}

  // The source that this one wraps, if any. By default the next four calls go on to it.
  [[nodiscard]] virtual Source* inner() const { return nullptr; }
  // A trial's config from a partial one that the user adds. It changes nothing until it is adopted.
  // This and the next two throw InvalidArgument, having changed nothing, for what cannot be done.
  [[nodiscard]] virtual Proposal complete(TrialId trial, const Map& point) const;
  // Replaces Context::num_samples. The user has added so many configs, which are no samples.
  virtual void set_samples(std::optional<std::int64_t> num_samples, std::int64_t added);
  // Takes the arguments of with_ranges.
  virtual void set_ranges(const Map& ranges);
  virtual void set_concurrency(std::optional<std::int64_t> max_concurrent);
  // In place of `propose` once a stopper has ended the search: what the source still has to run.
  virtual Answer propose_closing() { return Exhausted{}; }

  // {"name": ..., options..., "space": the space's description}, which the experiment stores.
  [[nodiscard]] virtual Map describe() const = 0;
  [[nodiscard]] virtual Value save() const = 0;
  // Returns false, and changes nothing, if the state is from another version or space. The whole
  // journal is then replayed instead.
  virtual bool load(const Value& state) = 0;
};

}  // namespace tunewright
