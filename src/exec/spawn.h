#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "exec/posix.h"

namespace tunewright {

// The supervisor programs that a driver has started.
class SupervisorPrograms {
 public:
  explicit SupervisorPrograms(std::string path) : path_(std::move(path)) {}

  // Starts one, and gives its control socket. It exits when that is closed.
  Descriptor start();
  // Reaps those that have exited. True if none is left.
  bool reap();
  void reap_all(double timeout_s);

 private:
  std::string path_;
  std::vector<pid_t> running_;
};

// As execve takes its lists. The strings must outlive the result.
std::vector<char*> to_pointers(std::vector<std::string>& strings);

}  // namespace tunewright
