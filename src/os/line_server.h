#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "os/descriptor.h"
#include "os/spawn.h"

namespace tunewright {

// A child process whose descriptor 0 is a socket, on which it answers each line with another. It
// has a session of its own, so Ctrl-C does not reach it, and it is killed with this object.
class LineServer {
 public:
  // A program that cannot be started is like one that has ended.
  explicit LineServer(SpawnRequest program);
  ~LineServer();
  LineServer(const LineServer&) = delete;
  LineServer& operator=(const LineServer&) = delete;

  // Both lines end with a line break. Nothing if the child has ended.
  [[nodiscard]] std::optional<std::string> ask(std::string_view line) const;
  // May be called while another thread waits in `ask`.
  void kill() const;

 private:
  Descriptor socket_;
  int pid_ = 0;
};

}  // namespace tunewright
