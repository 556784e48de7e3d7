#pragma once

#include <optional>
#include <string>

#include "engine/experiment_state.h"
#include "engine/node_losses.h"
#include "engine/settings.h"

namespace tunewright {

// Sends each trial's worker the commands that carry out the controller's decisions: start, save,
// switch and stop. It consults no policy.
//
// A checkpoint can be offered and copied while it is still being saved. Until it arrives it is a
// promise, a CheckpointRef without a path, and the trials that are to load it wait. A promise
// outlives a lost worker: the trial repeats its steps when it next runs, and then saves.
class TrialLifecycle {
 public:
  TrialLifecycle(ExperimentState& experiment_state, const Settings& settings)
      : state_(experiment_state), settings_(settings) {}

  // The trial whose report is being handled. Its worker waits until `answer_report`.
  [[nodiscard]] std::optional<TrialId> reporter() const { return reporter_; }
  void begin_report(TrialId trial) { reporter_ = trial; }
  void answer_report(bool must_save);

  [[nodiscard]] NodeLosses& losses() { return losses_; }
  [[nodiscard]] bool can_start(TrialId trial) const;
  void start(TrialId trial);
  // Stops a busy worker that is to end or to switch. A worker that is reporting or saving is left
  // alone, since it gets the command as its answer.
  void stop_now(TrialId trial);
  void stop(TrialId trial, bool is_final);
  // Moves the running workers' time limits, after the time budget has been changed.
  void follow_time_budget(std::optional<double> previous_s);

  // The folder name that a staged checkpoint will get.
  [[nodiscard]] std::string name_for(TrialId trial, const StagedCheckpoint& staged) const;
  void accept(TrialId trial, const StagedCheckpoint& staged);
  void refuse(const std::optional<StagedCheckpoint>& staged);
  void on_saved(TrialId trial, const std::optional<StagedCheckpoint>& staged);
  // Gives the trials that wait for this trial's next checkpoint its latest one instead.
  void break_promise(TrialId trial);
  // Keeps the promise of a trial whose worker is lost. Trials that wait for the checkpoint release
  // their workers in the meantime.
  void postpone_promise(TrialId trial);
  // Whether the trial's next checkpoint is offered already, or is awaited by another trial.
  [[nodiscard]] bool has_promised(TrialId trial) const;

  // Whether the trial's checkpoint holds the state that gave its last result.
  [[nodiscard]] bool is_saved(TrialId trial) const;
  // Whether the trial has no worker, and must repeat some steps before it can save the state that
  // was last judged.
  [[nodiscard]] bool must_catch_up(TrialId trial) const;
  void offer(TrialId trial);
  void reconfigure(TrialId trial, Map config, std::string tag, std::optional<TrialId> donor);

 private:
  [[nodiscard]] std::optional<Placement> place(const Trial& trial) const;
  void settle(TrialId trial);
  void switch_in_place(TrialId trial);
  // Whether the trial can save its present state without training further.
  [[nodiscard]] bool can_save_now(TrialId trial) const;
  void fulfil(CheckpointKey promise, const std::optional<CheckpointRef>& checkpoint);
  [[nodiscard]] CheckpointKey next_checkpoint(TrialId trial) const;
  [[nodiscard]] std::optional<double> time_limit(const TrialState& state,
                                                 std::optional<double> budget_s) const;
  void release_worker_if_held(TrialId trial);

  ExperimentState& state_;
  const Settings& settings_;
  std::optional<TrialId> reporter_;
  NodeLosses losses_;
};

}  // namespace tunewright
