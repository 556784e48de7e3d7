#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/descriptor.h"

namespace tunewright {

struct SpawnRequest {
  std::vector<std::string> arguments;                   // the first is looked up on PATH
  std::optional<std::vector<std::string>> environment;  // by default this process's
  std::vector<int> descriptors;  // become its 0, 1, 2 and so on; -1 stands for /dev/null
  bool blocks_signals = false;
};

// Starts a program in a session of its own. This does not copy the caller, whose threads and memory
// would make a fork unsafe and slow. Throws Error if it cannot be run.
pid_t spawn(SpawnRequest request);
// Runs a program to its end and gives what it printed. Throws Error, with that, if it fails.
std::string output_of(std::vector<std::string> arguments);

// Where `spawn` would find the program. Nothing if there is no such file that may be run.
std::optional<std::string> find_program(const std::string& name);
// The path of the running program.
std::string own_program();
std::vector<std::string> own_arguments();
std::map<std::string, std::string> own_environment();
// Becomes the program, in that directory. Throws Error if it cannot.
[[noreturn]] void replace_process(std::vector<std::string> arguments, const std::string& directory);

// Children that end by themselves.
class Children {
 public:
  void add(pid_t pid) { running_.push_back(pid); }
  // Reaps those that have exited. True if none is left.
  bool reap();
  // Kills those that outlast the timeout.
  void reap_all(double timeout_s);

 private:
  std::vector<pid_t> running_;
};

// The supervisor programs that a driver has started.
class SupervisorPrograms : public Children {
 public:
  explicit SupervisorPrograms(std::string path) : path_(std::move(path)) {}

  // Starts one, and gives its control socket. It exits when that is closed.
  Descriptor start();

 private:
  std::string path_;
};

// As NAME=value.
std::vector<std::string> to_assignments(const std::map<std::string, std::string>& variables);
// As execve takes its lists. The strings must outlive the result.
std::vector<char*> to_pointers(std::vector<std::string>& strings);

}  // namespace tunewright
