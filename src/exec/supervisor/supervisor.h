#pragma once

#include <optional>

#include "exec/protocol/channel.h"
#include "os/descriptor.h"
#include "os/process.h"
#include "os/signal_watch.h"

namespace tunewright {

// Turns the calling process into the owner of one job at a time. It enforces the job's deadlines
// whatever the driver is doing, and reports an exit only once the job's whole process tree is gone.
// It leaves the driver's session and blocks signals, so that it outlives a killed driver just long
// enough to end that tree.
class Supervisor {
 public:
  Supervisor(Descriptor control, ProcessId driver);

  // Handles the driver's messages until the driver dies or disconnects, and then returns nothing. A
  // job that is a fork of this process returns from here too, with its channel and blocked signals.
  std::optional<Descriptor> serve();

 private:
  struct Job {
    ProcessId pid = 0;
    double grace_s = 0;
    std::optional<double> limit_at;
    std::optional<double> kill_at;
    bool is_signalled = false;
    wire::Exited exit;
  };

  [[nodiscard]] bool wait_for_events();
  std::optional<Descriptor> launch(wire::Launch& launch);
  void handle(const wire::Message& message);
  void expire(bool sends_sigterm);
  void enforce_deadlines();
  void reap();

  Channel control_;
  ExitWatch driver_;
  ChildExitWatch child_exits_;
  std::optional<Job> job_;
};

}  // namespace tunewright
