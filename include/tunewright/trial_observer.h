#pragma once

#include "tunewright/results.h"

namespace tunewright {

// Follows a run without steering it. Each call comes on the thread that called `tune`, after its
// event has been stored, and trials that report wait meanwhile. A resume repeats no call. An
// exception stops the run, resumably, and is rethrown by `tune`.
class TrialObserver {
 public:
  virtual ~TrialObserver() = default;

  // Also when a trial goes on after a pause, a retry or a resume.
  virtual void on_start(const TrialResult& /*trial*/) {}
  virtual void on_result(const TrialResult& /*trial*/, const Map& /*result*/) {}
  virtual void on_checkpoint(const TrialResult& /*trial*/) {}
  // The trial has ended for good, as kTerminated or kError, and its files are complete.
  virtual void on_finish(const TrialResult& /*trial*/) {}
  // The run is over or interrupted.
  virtual void on_experiment_end() {}
};

}  // namespace tunewright
