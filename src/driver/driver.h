#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/spec.h"

namespace tunewright {

class Mirror;
class Run;

// How a door forwards signals, for which the library installs no handler.
struct SignalSource {
  int descriptor = -1;  // readable when a signal has come
  // Called between turns. It passes the signals that have come to Driver::on_signal, and may throw.
  std::function<void()> deliver = [] {};
};

struct RunSummary {
  RunId run_id = 0;  // finds its results, whatever else has come into the directory since
  bool is_interrupted = false;
  int signal = 0;  // the latest that came
  std::int64_t trials = 0;
  std::int64_t terminated = 0;
  std::int64_t failed = 0;
};

// Runs one experiment for any door. It owns the executor, the remote mirror, interrupts and
// teardown. Use it from one thread, except for `interrupt`.
class Driver {
 public:
  // Validates the spec and takes the experiment's directory. Throws InvalidArgument or
  // StorageError, having changed no stored experiment and started no trial.
  explicit Driver(ExperimentSpec spec);
  // Ends every worker, without waiting for uploads.
  ~Driver();
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  // Runs to the end, ends every worker and waits for the uploads. It does the last two also if it
  // throws, and the run can then be resumed.
  RunSummary finish(const SignalSource& signals = {});
  // One turn of the loop, for Execution::kCallerThread; false once the run is over. Call `close`
  // afterwards, also after an error.
  bool step();
  // Ends every worker and waits for the uploads.
  void close(const SignalSource& signals = {});
  [[nodiscard]] RunSummary summary() const;

  // Stops the run, resumably. A second call kills the workers. Safe from any thread.
  void interrupt();
  // For one of kStopSignals. The first interrupts. Only a later SIGINT kills the workers, since a
  // batch system may send several signals. Any signal gives up a wait for uploads. True if it
  // killed or gave up.
  bool on_signal(int signal);

  // The experiment's absolute path, or its URI without credentials.
  [[nodiscard]] const std::string& place() const { return place_; }
  // The local directory in which trials run.
  [[nodiscard]] const std::string& directory() const { return directory_; }
  [[nodiscard]] std::shared_ptr<Executor> executor() const { return executor_; }

  // For hooks and observers.
  [[nodiscard]] TrialId trial_count() const;
  [[nodiscard]] std::optional<std::int64_t> total_trials() const;
  [[nodiscard]] std::vector<TrialId> unfinished_trials() const;
  // Null for a trial that finished in an earlier turn.
  [[nodiscard]] const Trial* find_trial(TrialId number) const;
  // Whether the request fits what is free now.
  [[nodiscard]] bool fits(const Resources& request) const;
  [[nodiscard]] Capacity capacity() const;
  // Makes a checkpoint readable in the directory, if its node has sent it straight to the storage.
  void fetch_checkpoint(const std::string& path) const;

 private:
  void take_directory(ExperimentSpec& spec);

  std::string place_;
  std::string directory_;
  std::shared_ptr<Mirror> mirror_;
  std::shared_ptr<Executor> executor_;
  std::unique_ptr<Run> run_;
  int signal_ = 0;
  bool is_uploading_ = false;
  bool gives_up_uploads_ = false;
};

}  // namespace tunewright
