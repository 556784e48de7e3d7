#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "exec/executor.h"

// The messages between the driver and the agent on a node; see docs/protocol.md.
namespace tunewright::wire {

// How a node reaches the experiment's remote storage, with credentials of its own.
struct Storage {
  std::string address;  // empty if it is not to try
  std::string token;    // the driver's, by which the node knows that it is the same storage
  std::string python;
};
// The driver's first message: what the agent is to run.
struct Open {
  std::string experiment;  // the driver's directory
  std::string probe;       // a file there; if the agent sees it, the directory is shared
  std::string directory;   // the working directory, if the node has it
  std::vector<std::string> objectives;
  Map language_options;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;  // added to the agent's own
  bool reuses_workers = false;
  std::string output_file;
  std::string errors_file;
  bool echoes_output = true;
  double grace_s = 0;
  double silence_s = 0;  // without a Pulse for this long, the agent suspends its trials
  Storage storage;
};
// The agent's answer: its node and resources.
struct Hello {
  std::string name;
  std::string address;
  Resources resources;
  std::vector<std::string> gpus;
  bool shares_disk = false;
};
// The agent's last message, once its trials have stopped.
struct Goodbye {
  std::string error;  // empty if it was told to end
};
// From the driver, whatever else it is doing.
struct Pulse {
  double sent_at = 0;  // on the driver's clock
};
// From an agent that cannot fetch the stub of a Start or a Switch, and has dropped that command.
struct Unfetched {};
// A chunk of a file, or a folder or a link, below the receiver's copy of the experiment.
struct FileChunk {
  std::string path;
  std::string bytes;
  std::int64_t mode = 0;
  std::string link_target;  // empty unless it is a symbolic link
  bool is_folder = false;
  bool is_first = false;
  bool is_last = false;
  bool appends = false;
  bool is_code = false;  // it goes below the agent's code folder instead
};
template <typename What>
struct TrialMessage {
  TrialId trial = 0;
  std::int64_t attempt = 0;
  What what;
};

using Relayed = std::variant<
    Open, Hello, Goodbye, Pulse, FileChunk, TrialMessage<command::Start>,
    TrialMessage<command::Continue>, TrialMessage<command::Save>, TrialMessage<command::Switch>,
    TrialMessage<command::Stop>, TrialMessage<command::Kill>, TrialMessage<event::Reported>,
    TrialMessage<event::Saved>, TrialMessage<event::Ended>, TrialMessage<event::Printed>,
    TrialMessage<event::Notice>, TrialMessage<Unfetched>, TrialMessage<command::Extend>>;

// In an argument of the worker program, this stands for the agent's code folder.
inline constexpr std::string_view kCodeFolder = "{code}";
// The file in that folder that workers find at kTrainableDescriptor.
inline constexpr const char* kTrainableFile = ".trainable";
// The prefix of the folders, in a trial's directory, that receive checkpoints to restore from. A
// checkpoint has its path in the experiment below that folder.
inline constexpr std::string_view kRestoredPrefix = ".restored-";

// An agent's first bytes. Whatever starts it, such as Slurm's task prolog, may print before them.
inline constexpr std::string_view kGreeting = "\x01tunewright-agent\x02";

Value to_relayed_frame(Relayed message);
// Throws InvalidArgument for a malformed one.
Relayed from_relayed_frame(Value& frame);

}  // namespace tunewright::wire
