#pragma once

#include <memory>
#include <span>

#include "model/fact.h"
#include "store/checkpoint_storage.h"
#include "store/store.h"

namespace tunewright {

// Which of a trial's log files are written.
struct LogFiles {
  bool json = true;  // params.json and result.json
  bool csv = true;
  bool tensorboard = true;
};

// Turns facts into an experiment's files, in the order that keeps them consistent across a kill:
// publish checkpoints and write log files, commit, then delete what was discarded.
class Recorder {
 public:
  // Repairs what a killed writer left: the log files of unfinished trials, the scheduler's files,
  // and staged, uncommitted or discarded checkpoints. Both arguments must outlive the recorder.
  Recorder(Store& store, CheckpointStorage& storage, LogFiles files);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // On return the facts are committed, a started trial's directory and params.json exist, and the
  // log files of a trial whose worker has ended are complete. Other log lines may be buffered.
  void record(std::span<const Fact> facts);
  // Writes buffered log lines.
  void flush();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tunewright
