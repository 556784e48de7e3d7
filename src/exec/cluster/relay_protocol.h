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
  std::string probe;       // a file that exists where that directory is shared
  std::string directory;   // to work in, if the node has it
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
// The answer: what the agent may use.
struct Hello {
  std::string name;
  std::string address;
  Resources resources;
  std::vector<std::string> gpus;
  bool shares_disk = false;
};
// A piece of a file, or a folder, below the receiver's copy of the experiment.
struct Piece {
  std::string path;
  std::string bytes;
  std::int64_t mode = 0;
  bool is_folder = false;
  bool is_first = false;
  bool is_last = false;
  bool appends = false;
  bool is_code = false;  // it goes below the agent's code folder instead
};
template <typename What>
struct For {
  TrialId trial = 0;
  std::int64_t attempt = 0;
  What what;
};

using Relayed = std::variant<Open, Hello, Piece, For<command::Start>, For<command::Continue>,
                             For<command::Save>, For<command::Switch>, For<command::Stop>,
                             For<command::Kill>, For<event::Reported>, For<event::Saved>,
                             For<event::Ended>, For<event::Printed>, For<event::Notice>>;

// In an argument of the worker program, this stands for the agent's code folder.
inline constexpr std::string_view kCodeFolder = "{code}";
// The file in that folder that workers find at kTrainableDescriptor.
inline constexpr const char* kTrainableFile = ".trainable";
// Starts the names of the folders, in a trial's own, that checkpoints are sent to.
inline constexpr std::string_view kRestoredPrefix = ".restored-";

Value to_relayed_frame(Relayed message);
// Throws InvalidArgument for a malformed one.
Relayed from_relayed_frame(Value& frame);

}  // namespace tunewright::wire
