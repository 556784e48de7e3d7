#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/codec.h"
#include "exec/executor.h"
#include "os/clock.h"

// The messages between the driver, its supervisors and its workers; see docs/protocol.md.
namespace tunewright::wire {

inline constexpr std::int64_t kVersion = 1;
// For one report or config. Large opaque values travel by reference and do not count.
inline constexpr std::size_t kMaxValueBytes = std::size_t{64} << 20;
inline constexpr std::size_t kMaxFrameBytes = kMaxValueBytes + (std::size_t{1} << 20);

// A worker program finds these open when it starts.
inline constexpr int kChannelDescriptor = 3;
inline constexpr int kTrainableDescriptor = 4;
inline constexpr int kWaitMeterDescriptor = 5;
// A process that finds a preloaded import unfit for its trial writes two lines, the import's name
// and the reason, to this file in the trial's directory, and kills the worker. Unlike the channel,
// that is open to the worker's threads and children.
inline constexpr std::string_view kUnfitImportFile = ".unfit-import";

// The first message to a worker program.
struct Setup {
  std::string experiment;  // absolute
  std::string hostname;
  std::string node_ip;
  std::vector<std::string> objectives;  // the metrics that must be numbers
  bool is_server = false;               // run as a fork server, not as a worker
  std::int64_t driver_pid = 0;
  Map options;  // for the worker's own language
};
// From a fork server that has loaded the trainable.
struct Ready {
  std::string hazard;   // why forking is unsafe, or empty
  std::string culprit;  // the import of a Preload that the hazard is about
};
// To a fork server, with the control socket of the supervisor that it is to fork.
struct Fork {};

// A module of an installed library that a trial had to load.
struct Import {
  std::string name;
  double seconds = 0;
  // What each trial had changed before the import, and what came of it. Only workers read these.
  std::vector<Value> observations;
  std::vector<Import> parts;  // the other libraries that it loaded
};
// From a forked worker. It has no answer.
struct Imported {
  Import import;
};
// To a forked worker, in place of an Assign: import these, and be a fork server too.
struct Preload {
  std::vector<Import> imports;
  std::vector<std::string> left_out;  // modules that none of them may load
};

// To a worker: run this attempt.
struct Assign {
  std::int64_t attempt = 0;
  std::string id;
  std::string name;
  std::string directory;  // in the experiment's directory
  Map config;
  Resources resources;
  std::vector<std::string> gpus;
  std::optional<CheckpointRef> restore;
  std::string output;  // the absolute paths for descriptors 1 and 2
  std::string errors;
  std::optional<Membership> group;
  std::int64_t seed = 0;
};
// From a worker whose attempt is over, or a worker program that cannot load the trainable.
struct Done {
  std::optional<Failure> failure;
  double at = 0;             // monotonic_seconds()
  bool is_reusable = false;  // the worker waits for another Assign instead of exiting
};

// To a supervisor. Without arguments it forks itself, and the one descriptor is the job's channel.
// With them, the first descriptor becomes the job's 1 and 2, and the others its 3 and up.
struct Launch {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::int64_t descriptors = 0;
  std::optional<double> time_limit_s;
  double grace_s = 0;
};
// To a supervisor: a time limit for the running job, from now.
struct Limit {
  double seconds = 0;
};
// To a supervisor: kill the job unless it exits within the grace period.
struct Expire {
  bool sends_sigterm = false;
};
// To a supervisor: forget the deadlines. It echoes this, unless it has signalled the job.
struct Release {};
// To a supervisor, which answers with its process id.
struct Identify {
  std::int64_t pid = 0;
};
// From a supervisor whose job's whole process tree is gone, or from a fork server on behalf of a
// supervisor that it could not fork.
struct Exited {
  std::int64_t code = 0;
  std::int64_t signal = 0;
  std::optional<double> timed_out_at;  // monotonic_seconds()
  bool outlived_grace = false;
  std::string error;        // why the job could not be started, or empty
  bool is_refused = false;  // the system had no process to spare, and may have one later
};

using Message = std::variant<Setup, Ready, Fork, Assign, command::Continue, command::Save,
                             command::Switch, command::Stop, event::Reported, event::Saved, Done,
                             Launch, Limit, Expire, Release, command::Kill, Exited, event::Notice,
                             Imported, Preload, Identify, command::Extend>;

std::string_view kind_of(const Message& message);
// The event for a report, a checkpoint or a Done from a worker in the driver's own process.
decltype(Event::what) event_of(Message message);

// Appends one frame. Throws InvalidArgument, leaving `out` as it was, if it would be too large.
void encode(std::string& out, Message message, ObjectFolder* folder = nullptr);
// Like encode, for any list of a version, a kind and fields. The relay has kinds of its own.
void append_frame(std::string& out, const Value& frame, ObjectFolder* folder = nullptr);

// Cuts a byte stream into messages. Safe on any bytes.
class Decoder {
 public:
  // Where opaque values that come by reference are found.
  void set_object_folder(std::string path) { object_folder_ = std::move(path); }

  void feed(std::string_view bytes);
  // Nothing until a whole frame has come. Throws InvalidArgument for a malformed frame, one of
  // another version, and an oversized one as soon as its length is known.
  std::optional<Message> next();
  // Like next, but returns the list that append_frame was given.
  std::optional<Value> next_frame();

 private:
  std::string object_folder_;
  std::string buffer_;
  std::size_t offset_ = 0;
};

// Throws InvalidArgument, naming the key, if the map is over kMaxValueBytes or kMaxDepth.
// `what` is "report" or "config".
void check_limits(const Map& map, std::string_view what);

}  // namespace tunewright::wire
