#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/checkpoint_ledger.h"
#include "engine/resource_pool.h"
#include "engine/step.h"
#include "engine/trial_table.h"

namespace tunewright {

// The controller's state: the trials, and the resources and checkpoints that they hold. Every
// change is a fact that passes through `record`, which keeps the three consistent.
class ExperimentState {
 public:
  ExperimentState(std::vector<Node> nodes, Retention retention)
      : pool_(std::move(nodes)), ledger_(std::move(retention)) {}

  [[nodiscard]] const TrialTable& trials() const { return table_; }
  [[nodiscard]] const TrialState& state(TrialId trial) const { return table_.at(trial).state; }
  [[nodiscard]] const ResourcePool& pool() const { return pool_; }
  [[nodiscard]] const CheckpointLedger& ledger() const { return ledger_; }
  [[nodiscard]] double now() const { return now_; }
  [[nodiscard]] Decisions& step() { return step_; }

  void advance_to(double now) { now_ = std::max(now_, now); }
  void set_node(std::size_t index, Node node) { pool_.set_node(index, std::move(node)); }
  void record(TrialId trial, decltype(Fact::what) what);

  // Every change of a trial's state goes through here.
  template <typename Change>
  void move(TrialId trial, const Change& change) {
    TrialState next = state(trial);
    change(next);
    move_to(trial, std::move(next));
  }

  void announce(TrialEvent::Kind kind, TrialId trial) {
    step_.trial_events.push_back({kind, trial});
  }
  void command(TrialId trial, decltype(Command::what) what);
  // Repeats of a message are dropped.
  void warn(const std::string& message);
  // Discards the checkpoints that nothing needs any more.
  void collect_garbage();
  void forget_finished() { table_.forget_finished(); }

  // A resume rebuilds the table and the ledger directly, then calls `reacquire_all`.
  [[nodiscard]] TrialTable& table_for_resume() { return table_; }
  [[nodiscard]] CheckpointLedger& ledger_for_resume() { return ledger_; }
  void reacquire_all();

 private:
  void move_to(TrialId trial, TrialState next);
  void acquire(const Trial& trial);
  void release(const Trial& trial);

  TrialTable table_;
  ResourcePool pool_;
  CheckpointLedger ledger_;
  double now_ = 0;
  Decisions step_;
  std::set<std::string> warned_;
};

}  // namespace tunewright
