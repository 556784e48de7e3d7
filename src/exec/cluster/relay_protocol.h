#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "exec/executor.h"

// The messages between the driver and the agent on a node; see docs/protocol.md.
namespace tunewright::wire {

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
};
// The agent's answer: its node and resources.
struct Hello {
  std::string name;
  std::string address;
  Resources resources;
  std::vector<std::string> gpus;
  bool shares_disk = false;
};
// The agent's last message, if an error ends it.
struct AgentError {
  std::string message;
};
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

using Relayed = std::variant<Open, Hello, AgentError, FileChunk, TrialMessage<command::Start>,
                             TrialMessage<command::Continue>, TrialMessage<command::Save>,
                             TrialMessage<command::Switch>, TrialMessage<command::Stop>,
                             TrialMessage<command::Kill>, TrialMessage<event::Reported>,
                             TrialMessage<event::Saved>, TrialMessage<event::Ended>,
                             TrialMessage<event::Printed>, TrialMessage<event::Notice>>;

// In an argument of the worker program, this stands for the agent's code folder.
inline constexpr std::string_view kCodeFolder = "{code}";
// The file in that folder that workers find at kTrainableDescriptor.
inline constexpr const char* kTrainableFile = ".trainable";
// The prefix of the folders, in a trial's directory, that receive checkpoints to restore from.
inline constexpr std::string_view kRestoredPrefix = ".restored-";

Value to_relayed_frame(Relayed message);
// Throws InvalidArgument for a malformed one.
Relayed from_relayed_frame(Value& frame);

}  // namespace tunewright::wire
