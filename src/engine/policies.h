#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "engine/experiment_state.h"
#include "engine/slot_policy.h"
#include "engine/trial_lifecycle.h"
#include "search/source.h"
#include "tunewright/scheduler.h"

namespace tunewright {

struct PolicySet {
  std::shared_ptr<Source> source;
  std::shared_ptr<Scheduler> scheduler;
  std::shared_ptr<Stopper> stopper;                             // may be null
  std::shared_ptr<SlotPolicy> slots;                            // if null, a SchedulerSlotPolicy
  std::shared_ptr<Budget> budget = std::make_shared<Budget>();  // the source's, from its context
};

// Calls the stopper, the scheduler and the source in the order that users' subclasses rely on, and
// repeats those calls from the journal after a resume.
class Policies final : private TrialView {
 public:
  // A set of fact::Reported::Audience.
  using Audience = std::uint8_t;
  static constexpr Audience kEveryone = 0xFF;

  struct Judgement {
    Verdict verdict;
    EndReason reason = EndReason::kNone;  // why the trial stops, if it does
    Audience audience = 0;
  };

  Policies(PolicySet set, const Settings& settings, const ExperimentState& experiment_state,
           const TrialLifecycle& lifecycle);

  [[nodiscard]] Source& source() const { return *set_.source; }

  [[nodiscard]] Budget& budget() const { return *set_.budget; }
  // For one slot decision: the source has declined to give a config, and is not working on one.
  void set_source_idle(bool is_idle) { is_source_idle_ = is_idle; }

  Effects add(const Trial& trial, Audience audience = kEveryone);
  // The scheduler's annotations are added to the result.
  Judgement judge(const Trial& trial, Map& result);
  Effects close(const Trial& trial, const fact::PolicyCall& policy_call,
                Audience audience = kEveryone);
  SlotDecision decide(const FreeSlot& slot) { return set_.slots->decide(*this, slot); }
  // Counts what the result adds to its trial's cost. Call it before the result is recorded.
  void charge(const Trial& trial, const Map& result) const;
  [[nodiscard]] bool should_stop_all(double now) const;
  [[nodiscard]] bool has_ended_search() const {
    return set_.stopper && set_.stopper->has_ended_search();
  }
  [[nodiscard]] const std::shared_ptr<Stopper>& stopper() const { return set_.stopper; }
  void set_stopper(std::shared_ptr<Stopper> stopper) { set_.stopper = std::move(stopper); }
  [[nodiscard]] const Scheduler::Traits& traits() const { return traits_; }

  [[nodiscard]] Map save() const;
  // Returns the policies that could not load their state. They need a replay of the whole journal.
  Audience load(const Map& state);
  // Repeats the calls that the fact implies. Call it after applying a fact::Created to the table,
  // but before applying any other kind of fact.
  void replay(const Fact& fact, Audience audience);

 private:
  [[nodiscard]] bool is_scheduled(const Trial& trial) const;
  Verdict ask_scheduler(TrialId trial, const Map& result);

  [[nodiscard]] Status status(TrialId trial) const override;
  [[nodiscard]] std::size_t count(Status status) const override;
  [[nodiscard]] std::optional<TrialId> first_startable(Status status) const override;
  [[nodiscard]] bool expects_trials() const override;
  [[nodiscard]] bool can_start(TrialId trial) const override;
  [[nodiscard]] const std::string& name(TrialId trial) const override;
  [[nodiscard]] const std::string& tag(TrialId trial) const override;
  [[nodiscard]] const Map& config(TrialId trial) const override;
  [[nodiscard]] const Map& last_result(TrialId trial) const override;
  [[nodiscard]] std::optional<std::int64_t> checkpoint_iteration(TrialId trial) const override;

  PolicySet set_;
  Scheduler::Traits traits_;
  bool is_source_idle_ = false;
  const Settings& settings_;
  const TrialTable& table_;
  const TrialLifecycle& lifecycle_;
  // The result that the scheduler is judging. The view shows it as the trial's last result,
  // although it is not recorded yet.
  TrialId judged_trial_ = kNoTrial;
  const Map* judged_result_ = nullptr;
};

// Returns the source's constraints on results, which the scheduler has been told of.
std::vector<std::string> prepare_scheduler(Scheduler& scheduler, const Settings& settings,
                                           const Source& source);

std::shared_ptr<Budget> make_budget(const Settings& settings);

// Whether the result ends its trial, through `done` or a stop condition.
bool meets_stop_condition(const Settings& settings, const Map& config, const Map& result);

}  // namespace tunewright
