#pragma once

#include <optional>
#include <string>

#include "engine/experiment_state.h"
#include "engine/settings.h"

namespace tunewright {

// Steers each trial's worker to what has been decided for it: starts it, has it save, switches it
// and stops it. It consults no policy.
//
// A checkpoint can be offered and copied while it is still being saved. Until it arrives it is a
// promise, a CheckpointRef without a path, and the trials that are to load it wait. A promise
// outlives a lost worker: the trial repeats its steps when it next runs, and then saves.
class TrialLifecycle {
 public:
  TrialLifecycle(ExperimentState& experiment_state, const Settings& settings)
      : state_(experiment_state), settings_(settings) {}

  // The trial whose report is being handled. Its worker waits for `answer`.
  [[nodiscard]] std::optional<TrialId> reporter() const { return reporter_; }
  void hear(TrialId trial) { reporter_ = trial; }
  void answer(bool must_save);

  [[nodiscard]] bool can_start(TrialId trial) const;
  void start(TrialId trial);
  // Carries out an intent to end or to switch now, unless the worker is about to ask for it.
  void stop_now(TrialId trial);
  void stop(TrialId trial, bool is_final);

  // The folder that a staged checkpoint will get.
  [[nodiscard]] std::string name_for(TrialId trial, const StagedCheckpoint& staged) const;
  void accept(TrialId trial, const StagedCheckpoint& staged);
  void refuse(const std::optional<StagedCheckpoint>& staged);
  void on_saved(TrialId trial, const std::optional<StagedCheckpoint>& staged);
  // The trials that wait for this one's next checkpoint get its latest instead.
  void break_promise(TrialId trial);
  // For a trial whose worker is lost. Those that wait for it give up their workers meanwhile.
  void postpone_promise(TrialId trial);
  // Whether others hold the trial's next checkpoint, as an offer or to load it.
  [[nodiscard]] bool has_promised(TrialId trial) const;

  // Whether the trial's checkpoint holds the state that gave its last result.
  [[nodiscard]] bool is_saved(TrialId trial) const;
  // Whether it has no worker, and can be asked for the state that was last judged only after it
  // has repeated some steps.
  [[nodiscard]] bool must_catch_up(TrialId trial) const;
  void offer(TrialId trial);
  void reconfigure(TrialId trial, Map config, std::string tag, std::optional<TrialId> donor);

 private:
  void settle(TrialId trial);
  void switch_in_place(TrialId trial);
  // Whether a checkpoint of its present state can be had without training further.
  [[nodiscard]] bool can_save_now(TrialId trial) const;
  void fulfil(CheckpointKey promise, const std::optional<CheckpointRef>& checkpoint);
  [[nodiscard]] CheckpointKey next_checkpoint(TrialId trial) const;
  [[nodiscard]] std::optional<double> time_limit(const TrialState& state) const;

  ExperimentState& state_;
  const Settings& settings_;
  std::optional<TrialId> reporter_;
};

}  // namespace tunewright
