#pragma once

#include <string>
#include <utility>

#include "os/descriptor.h"
#include "os/spawn.h"

namespace tunewright {

// The supervisor programs that a driver has started.
class SupervisorPrograms : public Children {
 public:
  explicit SupervisorPrograms(std::string path) : path_(std::move(path)) {}

  // Starts a supervisor and returns its control socket. Closing the socket makes it exit.
  Descriptor start();

 private:
  std::string path_;
};

}  // namespace tunewright
