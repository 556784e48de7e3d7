#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/stamp.h"
#include "tunewright/trial.h"
#include "tunewright/value.h"

namespace tunewright {

struct CheckpointKey {
  TrialId owner = 0;       // -1 for one from outside the experiment
  std::int64_t index = 0;  // counts the owner's checkpoints from 0

  auto operator<=>(const CheckpointKey&) const = default;
};

struct CheckpointRef {
  CheckpointKey key;
  // Relative to the experiment's directory, unless it lies outside. Empty while it is being saved.
  std::string path;
  // The trainable chose the place itself, so the engine never moves or deletes it.
  bool foreign = false;
  Counters counters;
  std::int64_t position = 0;  // TrialState::position at which a trial that loads it stands
  Value note;                 // from the worker that saved it, for the one that loads it

  bool operator==(const CheckpointRef&) const = default;
};

// A checkpoint's folder with this file is a stub: its node has sent the files to remote storage.
inline constexpr const char* kStubFileName = ".tunewright-stub";

struct Failure {
  enum class Kind : std::uint8_t {
    kRaised,    // the trainable threw
    kCrashed,   // its process died, or exited before the trainable returned
    kTimedOut,  // it passed its time limit
    kLost,      // its machine went away: not the trial's fault
    kSetup,     // the trainable cannot be loaded, so every trial would fail alike
    kStorage,   // a checkpoint could not be written: not the trial's fault
  };

  Kind kind = Kind::kRaised;
  std::string message;  // one line, as "ValueError: bad shape" or "killed by SIGSEGV"
  std::string details;  // the traceback, or the end of the trial's output
  Value exception;      // opaque, or null
};

// What a trial is to run.
struct TrialPlan {
  std::string id;         // "1f2e3_00007"
  std::string name;       // "train_1f2e3_00007"
  std::string directory;  // one path component in the experiment's directory; empty if it has none
  std::string tag;        // "7_lr=0.0100"
  Map config;
  Map varied;  // the searched parameters, by flat key
  Resources resources;
  Value memo;  // the searcher's own data about this trial
};

enum class EndReason : std::uint8_t {
  kNone,
  kReturned,   // the trainable came to its end
  kCondition,  // `done`, a stop condition or a stopper
  kScheduler,
  kFailed,
  kTimedOut,
  kTimeBudget,
  kFailFast,
  kExperimentStopped,
  kRequested,  // the user stopped this trial
};

// "returned", "condition", "scheduler", "failed", "timed_out", "time_budget", "fail_fast",
// "experiment_stopped", "requested", or empty.
std::string_view to_string(EndReason reason);

// What a trial's worker is doing. It holds resources in every phase but kIdle.
enum class Phase : std::uint8_t {
  kIdle,      // there is no worker
  kTraining,  // working towards its next result
  kSaving,    // asked for a checkpoint
  kBlocked,   // waits for the donor's checkpoint that it is to load
  kStopping,  // asked to end
};

// The trial's next step, once its worker has saved or ended.
enum class Intent : std::uint8_t { kContinue, kSwitch, kPause, kEnd };

// Where a started trial runs.
struct Placement {
  std::int64_t node = 0;
  std::int64_t slot = 0;           // the lowest number that no other running trial has
  std::vector<std::int64_t> gpus;  // indices into the node's devices
  Resources resources;
  std::vector<Placement> peers;  // of a group's workers from rank 1 on; this one is rank 0's

  bool operator==(const Placement&) const = default;
};

struct TrialState {
  Status status = Status::kPending;
  Phase phase = Phase::kIdle;
  Intent intent = Intent::kContinue;
  EndReason reason = EndReason::kNone;  // set once the policies have had their closing call
  std::int64_t attempt = 0;             // how often it has been started
  std::int64_t failures = 0;
  // How many results its history holds. A restart from a checkpoint winds this back, and the next
  // result replaces all that followed.
  std::int64_t position = 0;
  // The furthest position and iteration that the policies have seen.
  std::int64_t judged = 0;
  std::int64_t judged_iteration = 0;
  std::int64_t checkpoints = 0;         // how many it has saved
  std::optional<CheckpointRef> resume;  // the checkpoint that its next start loads
  std::optional<CheckpointRef> offer;   // the checkpoint that other trials may copy
  Placement placement;                  // of the latest attempt
  double started_at = 0;                // experiment time of the latest start
  double run_time_s = 0;                // of the attempts that have ended
  bool is_held = false;  // the user has paused it: it gives up its worker, and does not start

  bool operator==(const TrialState&) const = default;
};

struct Trial {
  TrialId number = 0;
  TrialPlan plan;
  TrialState state;
  std::shared_ptr<const Map> last_result = std::make_shared<const Map>();  // without the config
  Map earlier_values;              // by flat key, the latest numbers that last_result lacks
  std::optional<Failure> failure;  // the latest
  double created_at = 0;           // experiment time
  double changed_at = 0;

  // Ended, with no worker left. Nothing more happens to it unless it is created again.
  [[nodiscard]] bool is_finished() const {
    return !is_live(state.status) && state.phase == Phase::kIdle;
  }
  // The latest value of a metric, even if later results lack it.
  [[nodiscard]] std::optional<double> latest(std::string_view metric) const;
  // The last result, and the latest of each number that it lacks.
  [[nodiscard]] Map latest_metrics() const;
};

}  // namespace tunewright
