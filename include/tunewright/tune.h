#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "tunewright/backend.h"
#include "tunewright/results.h"
#include "tunewright/scheduler.h"
#include "tunewright/searcher.h"
#include "tunewright/space.h"
#include "tunewright/trial_observer.h"

// The CMake package defines this as the installed program's path.
#ifndef TUNEWRIGHT_SUPERVISOR
#define TUNEWRIGHT_SUPERVISOR "tunewright-supervisor"
#endif

namespace tunewright {

class Worker;

// Thrown by TrialContext::report to end a trial that is to stop or pause. Do not catch it. It does
// not derive from std::exception, so ordinary error handlers miss it.
struct TrialStopped {};

// What a trainable knows of its trial, and how it reports. Use it from one thread at a time.
class TrialContext {
 public:
  // One worker's place in a trial of several.
  struct Group {
    std::int64_t rank = 0;
    std::int64_t size = 1;
    std::string address;  // where rank 0 may listen, and the others find it
    std::int64_t port = 0;
  };

  // For the library's own use.
  explicit TrialContext(Worker& worker) : worker_(worker) {}

  [[nodiscard]] const Map& config() const;
  // Throws InvalidArgument if the config has no such flat key.
  [[nodiscard]] const Value& operator[](std::string_view key) const { return config().at(key); }
  [[nodiscard]] const std::string& id() const;
  // For the trainable's own randomness, below 2^31. It stays the same when the trial is resumed.
  [[nodiscard]] std::int64_t seed() const;
  [[nodiscard]] const std::string& directory() const;
  // As CUDA_VISIBLE_DEVICES names them. Only a process of its own has that variable set.
  [[nodiscard]] const std::vector<std::string>& gpus() const;
  [[nodiscard]] Group group() const;
  // The folder of the checkpoint to continue from, or nullopt if the trial starts afresh.
  [[nodiscard]] std::optional<std::string> checkpoint() const;

  // Stores a result and waits for the decision on it. Throws TrialStopped.
  void report(Map metrics);
  // The same with a checkpoint, which `save` writes into an empty folder.
  void report(Map metrics, const std::function<void(const std::string& folder)>& save);
  // The same with a checkpoint that has been written to `folder` already, which is left empty. On
  // the experiment's file system, such as within directory(), no data is copied. Throws
  // InvalidArgument if the folder is empty, is a stored checkpoint, or holds directory() or the
  // working directory. Workers other than rank 0 leave their folder as it is.
  void report_and_move(Map metrics, const std::string& folder);

 private:
  Worker& worker_;
};

// An exception that escapes a trainable fails only that trial.
using Trainable = std::function<void(TrialContext& trial)>;

enum class Isolation : std::uint8_t {
  // Trials share this process, and so must be safe to run at once.
  kThreads,
  // Each trial gets a process, whose crash or hang harms no other. For that the program is started
  // once more, with the same arguments, and runs up to this call of `tune`; earlier calls then only
  // return their results.
  kProcesses,
};

struct TuneOptions {
  std::string directory;  // the experiment's path, or a URI such as s3://bucket/name; required
  std::vector<Objective> objectives;
  std::optional<std::int64_t> num_samples = 1;  // with grids, of each point; nullopt is no limit
  std::shared_ptr<Scheduler> scheduler;         // by default, first in, first out

  // "random", which also walks grids, or a built-in searcher's name. "auto" is random search where
  // there are grids, no objective, or a scheduler that changes configs.
  std::string searcher = "auto";
  Map searcher_options;
  std::unique_ptr<Searcher> own_searcher;  // replaces `searcher`
  std::optional<std::uint64_t> seed;
  std::vector<Map> points_to_evaluate;          // partial configs, which come first
  std::vector<std::string> warm_start;          // directories of experiments to learn from
  std::vector<std::string> constraints;         // on the config, as "a < b"
  std::vector<std::string> result_constraints;  // on the result, as "latency <= 20"
  std::int64_t repeat = 1;                      // trials per config; their mean is judged

  std::map<std::string, double> stop;  // a trial ends once one of these keys reaches its value
  std::shared_ptr<Stopper> stopper;
  std::optional<double> time_budget_s;
  std::optional<double> trial_timeout_s;         // needs Isolation::kProcesses
  double stop_grace_s = 10;                      // how long a stopping process has before SIGKILL
  std::optional<std::int64_t> max_failures = 0;  // retries per trial; nullopt is no limit
  bool fail_fast = false;

  Isolation isolation = Isolation::kThreads;
  Resources resources{.cpu = 1};  // of each trial
  std::optional<std::int64_t> max_concurrent;
  // What the machine offers, in place of what is detected.
  std::optional<double> num_cpus;
  std::optional<std::int64_t> num_gpus;
  std::map<std::string, double> custom_resources;

  std::optional<std::int64_t> keep_checkpoints;                // each trial's best, plus its latest
  std::optional<std::int64_t> keep_checkpoints_in_experiment;  // the best of all trials
  std::optional<Objective> checkpoint_ranking;                 // what makes a checkpoint best
  std::string restore;                                         // a checkpoint to start trials from

  // Continues the experiment in the directory, if there is one; options that keep their defaults
  // then take the stored values. Without it, a separate run starts and the earlier one is kept.
  bool resume = false;
  bool retry_failed = false;  // with `resume`: failed trials go on from their checkpoints
  int verbosity = 2;          // 0 prints only warnings
  std::stop_token interrupt;  // ends the run resumably
  std::string supervisor = TUNEWRIGHT_SUPERVISOR;

  // A cluster needs Isolation::kProcesses, and this program at the same path on every node.
  BackendOptions backend;
  std::vector<std::shared_ptr<TrialObserver>> observers;
  // SIGINT, SIGTERM, SIGHUP and SIGUSR1 end the run resumably. `tune` blocks them in the calling
  // thread meanwhile; threads that the program started earlier must block them too.
  bool stops_on_signals = false;

  // Spends some of the budget on reruns of the leaders, as far as the noise warrants.
  bool confirm = false;
  // The run ends when its trials have cost this much, and meanwhile prefers cheap configs. A trial
  // reports what it has cost so far under `cost_key`.
  std::optional<double> cost_budget;
  std::string cost_key = "cost";
};

// Runs the trainable with many configs, and returns when the run is over or interrupted. Throws
// InvalidArgument, before any trial starts, for options that can never work, and StorageError.
//
//   Results results = tune(
//       [](TrialContext& trial) { trial.report({{"loss", train(trial["lr"].as_double())}}); },
//       {{"lr", loguniform(1e-4, 1e-1)}},
//       {.directory = "out", .objectives = {{"loss", Mode::kMin}}, .num_samples = 50});
Results tune(const Trainable& trainable, const Space& space, TuneOptions options);

}  // namespace tunewright
