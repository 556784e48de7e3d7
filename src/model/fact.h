#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "model/record.h"
#include "model/request.h"

// An experiment is its journal: a sequence of facts. The controller, the store and every reader
// reach a trial's present state by applying the same facts in the same order.
namespace tunewright {
namespace fact {

// A new trial, or a finished one that is to run again. The policies are told of it.
struct Created {
  Trial trial;
};
struct Moved {
  TrialState state;
};
struct Reconfigured {
  TrialPlan plan;
  std::optional<TrialId> donor;
};
struct Reported {
  // Which policies saw the result.
  enum Audience : std::uint8_t { kStopper = 1, kScheduler = 2, kSource = 4 };

  std::shared_ptr<const Map> result;
  std::int64_t attempt = 0;
  std::int64_t position = 0;  // from 1; it replaces the results at this position and after
  std::uint8_t audience = 0;
};
// A checkpoint of the state that gave the trial's last result.
struct Saved {
  CheckpointRef checkpoint;
  double score = 0;    // for retention; higher is better
  std::string staged;  // where the worker left it, if it has to be moved
};
// No trial needs the checkpoint any more. Its files are deleted once this fact is durable.
struct Discarded {
  CheckpointKey key;
  std::string path;  // empty if there are no files to delete
};
struct Failed {
  Failure failure;
};
// A call to the policies that no other fact implies.
struct PolicyCall {
  enum class Call : std::uint8_t { kChoose, kClose, kRemove, kPaused, kUnpaused };

  Call call = Call::kChoose;
  EndReason reason = EndReason::kNone;  // for the closing calls, kClose and kRemove
};
// A line for one of the scheduler's files, as effect::Log describes.
struct Logged {
  std::string file;
  std::string line;
  std::string copy_from;
};
// What the run as a whole is doing.
struct Stage {
  enum class Kind : std::uint8_t { kRunning, kInterrupting, kEnding, kInterrupted, kFinished };

  Kind kind = Kind::kRunning;
  EndReason reason = EndReason::kNone;  // why trials are cut short
  std::string message;
  double unix_time = 0;
  std::string cause;  // why the run ends, as "the time budget of 5m has run out"
};
// A request has been applied or refused. It is committed with the facts that it has caused.
struct Steered {
  Request request;
  bool is_refused = false;
  std::string answer;
  std::optional<TrialId> added;
  Map before;  // the values that the settings of a kSet had
};

}  // namespace fact

inline constexpr TrialId kNoTrial = -1;

struct Fact {
  TrialId trial = kNoTrial;
  double time = 0;  // experiment time: seconds of running, over all resumes
  // The order is part of the store's format: add kinds at the end only.
  std::variant<fact::Created, fact::Moved, fact::Reconfigured, fact::Reported, fact::Saved,
               fact::Discarded, fact::Failed, fact::PolicyCall, fact::Logged, fact::Stage,
               fact::Steered>
      what;
};

// Brings a trial up to date with a fact about it.
void apply(Trial& trial, const Fact& fact);

}  // namespace tunewright
