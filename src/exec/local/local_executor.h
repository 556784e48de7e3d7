#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "exec/executor.h"

namespace tunewright {

// What an executor on this machine tells its workers, in whichever process they run.
struct WorkerOptions {
  std::string experiment;  // the directory, absolute
  Node node;
  std::vector<std::string> objectives;  // the metrics that must be numbers
  Map language_options;                 // wire::Setup::options
  // How long to try again while the system refuses to start a worker and no other is running.
  double start_patience_s = 5;
};

struct LocalOptions {
  WorkerOptions worker;
  std::string supervisor;                          // the path of tunewright-supervisor
  std::vector<std::string> arguments;              // of the worker program; the first is its path
  std::map<std::string, std::string> environment;  // complete, except for per-trial variables
  int trainable = -1;  // a file that workers find at wire::kTrainableDescriptor; it is duplicated
  // What the first trial is expected to reserve. A fork server for it starts at once.
  std::optional<Resources> expected;
  bool reuses_workers = false;
  // For descriptors 1 and 2, relative to the trial's directory.
  std::string output_file = "output.log";
  std::string errors_file = "output.log";
  bool echoes_output = true;
  double grace_s = 10;
  // How long to wait before reporting that a worker died of an outside SIGTERM or SIGINT. If the
  // driver gets the same signal meanwhile, the trial was interrupted and has not failed.
  double signal_hold_s = 1;
};

// Runs each attempt in a process of its own, forked from a server that has loaded the trainable.
// Where forking is unsafe, it starts the worker program anew for each attempt.
std::unique_ptr<Executor> make_local_executor(LocalOptions options);

}  // namespace tunewright
