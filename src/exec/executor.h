#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/record.h"
#include "os/process.h"

namespace tunewright {

class Poller;

// What one machine offers.
struct Node {
  std::string name;
  Resources resources;             // resources.gpu is gpus.size()
  std::vector<std::string> gpus;   // as CUDA_VISIBLE_DEVICES names them
  std::string address;             // at which other nodes reach it; empty if there are none
  std::vector<double> gpu_shares;  // how much of each GPU may be used; empty if all of each
  bool is_gone = false;

  bool operator==(const Node&) const = default;
};

// What a whole cluster has, whoever uses it.
struct Capacity {
  Resources total;
  Resources largest;  // the node with the most GPUs, and then CPUs

  void add(const Resources& node);
};

// How many trials with this request could run at once, counting those that are running.
struct Demand {
  Resources request;
  std::int64_t count = 0;

  bool operator==(const Demand&) const = default;
};

// One worker's place in a trial that has several workers.
struct Membership {
  std::int64_t rank = 0;
  std::int64_t size = 1;
  std::string address;  // on which rank 0 listens for the other workers
  std::int64_t port = 0;
  std::int64_t local_rank = 0;  // among the workers on its node
  std::int64_t local_size = 1;
  std::int64_t node_rank = 0;  // of this worker's node among the trial's nodes
  // Those of all workers on its node, in the order of their ranks. Empty if it sees only its own.
  std::vector<std::string> visible_gpus;

  bool operator==(const Membership&) const = default;
};

// A worker that has sent a report or a checkpoint waits for the next command.
namespace command {

struct Start {
  std::int64_t attempt = 0;
  std::string id;
  std::string name;
  std::string directory;  // relative to the experiment's directory; already created
  Map config;
  Placement placement;
  std::optional<CheckpointRef> restore;
  // The supervisor stops the worker after this long, even if the driver is busy.
  std::optional<double> time_limit_s;
  std::optional<Membership> group;  // set by with_groups
  // The names of placement.gpus, for an executor whose node does not list them.
  std::vector<std::string> devices;
  std::int64_t seed = 0;

  bool operator==(const Start&) const = default;
};
struct Continue {
  bool operator==(const Continue&) const = default;
};
// Only for trainables that save on request. Answered by event::Saved.
struct Save {
  bool operator==(const Save&) const = default;
};
// Only for trainables that save on request: train on with this config, from this checkpoint.
struct Switch {
  Map config;
  std::optional<CheckpointRef> restore;

  bool operator==(const Switch&) const = default;
};
// A waiting worker is told to end; a busy one gets SIGTERM. After the grace period it is killed.
struct Stop {
  bool is_final = false;  // the trial ends normally, rather than pausing or being interrupted

  bool operator==(const Stop&) const = default;
};
struct Kill {
  bool operator==(const Kill&) const = default;
};
// Adds to the time limit of an attempt that has one. It is no answer, and may come at any time.
struct Extend {
  double seconds = 0;  // may be negative or infinite

  void add_to(std::optional<double>& limit) const {
    limit = limit ? std::optional(*limit + seconds) : limit;
  }
  bool operator==(const Extend&) const = default;
};

}  // namespace command

struct Command {
  TrialId trial = 0;
  std::variant<command::Start, command::Continue, command::Save, command::Switch, command::Stop,
               command::Kill, command::Extend>
      what;

  bool operator==(const Command&) const = default;
};

// A complete, synced checkpoint that the engine has yet to accept.
struct StagedCheckpoint {
  // Relative to the experiment's directory, unless it lies outside. Unless `foreign`, it is a
  // folder in the trial's directory whose name starts with kStagingPrefix.
  std::string path;
  bool foreign = false;
  std::string name;  // the requested folder name; empty for checkpoint_000000 and so on
  Value note;
};
inline constexpr std::string_view kStagingPrefix = ".staging-";

namespace event {

struct Reported {
  Map result;  // with the automatic keys
  std::optional<StagedCheckpoint> checkpoint;
};
struct Saved {
  std::optional<StagedCheckpoint> checkpoint;  // nothing if the trainable has no way to save
};
// The last event of an attempt: its whole process tree is gone, or its process is free for reuse.
// Without a failure, the trainable returned or obeyed a Stop.
struct Ended {
  std::optional<Failure> failure;
  bool was_given_up = false;  // it is lost because it needs a process that is set up otherwise
  bool is_with_node = false;  // it is lost because its node is
};
// Whole lines that the trial printed, for the console. Rate-limited; the log file is complete.
struct Printed {
  std::string text;
};
// A message for the user.
struct Notice {
  std::string text;
};
// A node has joined, changed size or gone. This event belongs to no trial. It precedes the Ended
// events of the attempts that were lost with the node. Node and GPU indices never change.
struct NodeChanged {
  std::int64_t index = 0;
  Node node;
};

}  // namespace event

struct Event {
  TrialId trial = 0;
  std::int64_t attempt = 0;
  std::variant<event::Reported, event::Saved, event::Ended, event::Printed, event::Notice,
               event::NodeChanged>
      what;
};

// Runs trials somewhere. Called from one thread, except for wake. Its destructor leaves no process.
class Executor {
 public:
  virtual ~Executor() = default;

  [[nodiscard]] virtual std::vector<Node> nodes() const = 0;
  // Whether nodes come and go, so that a request which fits none may fit later.
  [[nodiscard]] virtual bool is_elastic() const { return false; }
  // Tells an elastic executor which resources to acquire. If it never can, poll throws.
  virtual void set_demand(const std::vector<Demand>& /*demands*/) {}
  // Of an elastic executor this is more than nodes() offers, if it is known.
  [[nodiscard]] virtual Capacity capacity() const;
  // The run will start no more attempts, so a lost one need not be known to have stopped.
  virtual void wind_down() {}
  // For each attempt that has processes on this machine, the one from which they all descend.
  [[nodiscard]] virtual std::map<TrialId, ProcessId> supervisors() const { return {}; }
  // Seconds on a clock that never runs backwards.
  [[nodiscard]] virtual double now() const = 0;
  // Does not wait for the worker. A command to a worker that has died is dropped. Every Start leads
  // to exactly one event::Ended.
  virtual void execute(const Command& command) = 0;
  // Appends the events that are ready. If there are none, waits for one, for wake, for a watched
  // descriptor, or for the timeout.
  virtual void poll(double timeout_s, std::vector<Event>& events) = 0;
  // Ends a wait in poll. Any thread may call it.
  virtual void wake() {}
  // Makes poll return whenever the descriptor is readable. The caller must read from it.
  virtual void watch(int /*descriptor*/) {}
  // The same for all that a poller waits on. Only the local executor supports it.
  virtual void watch_poller(const Poller& /*other*/) {}
  // Ends every process, without further events. Only close may be called after close.
  virtual void close() {}
};

}  // namespace tunewright
