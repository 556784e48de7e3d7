#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tunewright/scheduler.h"
#include "tunewright/searcher.h"

namespace tunewright {

struct Proposal {
  Map config;
  Map varied;  // the searched parameters, by flat key
  Value memo;  // stored with the trial and handed back to adopt
};
// Nothing now: ask again after the next event, or when woken.
struct Wait {
  bool is_working = false;  // another thread is computing the proposal, and will call wake
};
struct Exhausted {
  std::string notice;  // for the user, where the end comes before the number of samples asked for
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
  };

  virtual ~Source() = default;

  // Called once, first. Throws InvalidArgument if it cannot serve this experiment.
  virtual void prepare(const Context& context) = 0;
  // How many trials it will have given in the end, if that is known.
  [[nodiscard]] virtual std::optional<std::int64_t> total() const = 0;
  // Whether it learns from results. Such trials get ids of eight hex digits, tags counted from 1,
  // and the result on which the scheduler stops them too if the scheduler annotated it.
  [[nodiscard]] virtual bool is_adaptive() const = 0;

  // Asked again with the same trial until it proposes, and possibly again after Exhausted.
  virtual Answer propose(TrialId trial, const std::string& trial_id) = 0;
  // The proposal has become a trial, or a closed trial is to run again. After a failed load the
  // proposal may come from an earlier, narrower space.
  virtual void adopt(TrialId trial, const std::string& trial_id, const Proposal& proposal) = 0;
  // `fidelity` is set if the scheduler assigns fidelities.
  virtual void on_result(TrialId /*trial*/, const Map& /*result*/,
                         const std::optional<Fidelity>& /*fidelity*/) {}
  virtual void on_pause(TrialId /*trial*/, bool /*paused*/) {}
  // The closing call. `result` is the trial's last, perhaps seen before, or empty.
  virtual void on_end(TrialId /*trial*/, Observation::State /*state*/, const Map& /*result*/) {}

  // {"name": ..., options..., "space": the space's description}, which the experiment stores.
  [[nodiscard]] virtual Map describe() const = 0;
  [[nodiscard]] virtual Value save() const = 0;
  // Returns false, and changes nothing, if the state is of another version or space; the whole
  // history is then repeated instead.
  virtual bool load(const Value& state) = 0;
};

}  // namespace tunewright
