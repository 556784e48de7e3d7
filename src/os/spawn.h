#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/environment.h"
#include "os/process.h"

namespace tunewright {

struct SpawnRequest {
  std::vector<std::string> arguments;                   // the first is looked up on PATH
  std::optional<std::vector<std::string>> environment;  // by default this process's
  std::vector<int> descriptors;  // become its 0, 1, 2 and so on; -1 stands for /dev/null
  bool blocks_signals = false;
};

// Starts a program in a session of its own. This does not copy the caller, whose threads and memory
// would make a fork unsafe and slow. Throws InvalidArgument for arguments that no program can be
// given, and otherwise as throw_system_error does.
ProcessId spawn(SpawnRequest request);
// Runs a program to its end and returns its output. Throws Error, with the output, if it fails.
std::string output_of(std::vector<std::string> arguments);

// Replaces this process with the program, in that directory. Throws Error if it cannot.
[[noreturn]] void replace_process(std::vector<std::string> arguments, const std::string& directory);

// The exit code, as in shells, of a process that could not run its program.
inline constexpr int kCannotRunCode = 127;
// For a fresh fork: becomes the program at the path `arguments[0]`, with no signal blocked. The
// descriptors become its 1, 2, 3 and so on. If it cannot, it prints why and exits.
[[noreturn]] void replace_fork(std::vector<std::string> arguments,
                               std::vector<std::string> environment,
                               const std::vector<int>& descriptors);

// Child processes that exit on their own, and only need to be reaped.
class Children {
 public:
  void add(ProcessId pid) { running_.push_back(pid); }
  // Reaps those that have exited. True if none is left.
  bool reap();
  // Kills those that outlast the timeout.
  void reap_all(double timeout_s);

 private:
  std::vector<ProcessId> running_;
};

}  // namespace tunewright
