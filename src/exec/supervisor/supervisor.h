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

  // Obeys the driver until it dies or hangs up, and then returns nothing. In a job that is a fork
  // of this process it returns the job's channel instead, with signals still blocked.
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

  [[nodiscard]] bool wait_for_news();
  std::optional<Descriptor> launch(wire::Launch& launch);
  void obey(const wire::Message& message);
  void expire(bool sends_sigterm);
  void enforce_deadlines();
  void reap();

  Channel control_;
  ExitWatch driver_;
  ChildExitWatch child_exits_;
  std::optional<Job> job_;
};

}  // namespace tunewright
