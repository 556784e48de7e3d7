#pragma once

#include <optional>

#include "exec/protocol/channel.h"
#include "exec/supervisor/wait_meter.h"
#include "os/descriptor.h"
#include "os/process.h"
#include "os/signal_watch.h"

namespace tunewright {

// Turns the calling process into the owner of one job at a time. It enforces the job's deadlines
// whatever the driver is doing, and reports an exit only once the job's whole process tree is gone.
// It leaves the driver's session and blocks signals, so that it outlives a killed driver just long
// enough to end that tree.
//
// Deadlines stand still while the supervisor itself is suspended, and the time limit also during
// the job's long waits for the driver.
class Supervisor {
 public:
  // If the system refuses what it needs, it tells the driver so and throws Error.
  Supervisor(Descriptor control, ProcessId driver);

  // Handles the driver's messages until the driver dies or disconnects, and then returns nothing. A
  // job that is a fork of this process returns from here too, with its channel and blocked signals.
  std::optional<Descriptor> serve();
  // For a job that is a fork. A program finds it at wire::kWaitMeterDescriptor.
  [[nodiscard]] const WaitMeter& wait_meter() const { return *wait_meter_; }

 private:
  struct Job {
    ProcessId pid = 0;
    double grace_s = 0;
    std::optional<double> time_left_s;
    std::optional<double> grace_left_s;
    bool is_signalled = false;
    wire::Exited exit;
  };

  [[nodiscard]] bool wait_for_events();
  std::optional<Descriptor> launch(wire::Launch& launch);
  void handle(const wire::Message& message);
  void expire(bool sends_sigterm);
  void count_time();
  void enforce_deadlines();
  void reap();

  Channel control_;
  ExitWatch driver_;
  ChildExitWatch child_exits_;
  Descriptor wait_meter_file_;
  std::optional<WaitMeter> wait_meter_;
  double counted_at_ = 0;
  double counted_waits_s_ = 0;
  std::optional<Job> job_;
};

}  // namespace tunewright
