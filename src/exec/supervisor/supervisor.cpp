#include "exec/supervisor/supervisor.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "os/active_clock.h"
#include "os/clock.h"
#include "os/memory_file.h"
#include "os/process.h"
#include "os/process_tree.h"
#include "os/spawn.h"
#include "os/system_error.h"
#include "os/wait.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr double kDriverCheckSeconds = 0.25;
// A time limit that stands still just above zero must not make the supervisor spin.
constexpr double kShortestWaitSeconds = 0.005;

// The first descriptor becomes both standard output and standard error.
[[noreturn]] void run_program(wire::Launch& launch, const std::vector<Descriptor>& descriptors,
                              const Descriptor& wait_meter) {
  std::vector<int> numbers{descriptors.front().get()};
  for (const Descriptor& descriptor : descriptors) {
    numbers.push_back(descriptor.get());
  }
  numbers.push_back(wait_meter.get());
  replace_fork(std::move(launch.arguments), std::move(launch.environment), numbers);
}

}  // namespace

Supervisor::Supervisor(Descriptor control, ProcessId driver)
    : control_(std::move(control)), driver_(driver) {
  start_own_session();
  try {
    wait_meter_file_ = make_memory_file("tunewright-waits");
    wait_meter_.emplace(wait_meter_file_);
    take_charge_of_descendants();
  } catch (const Error& error) {
    control_.send(wire::Exited{.error = error.what(), .is_refused = true});
    throw;
  }
}

std::optional<Descriptor> Supervisor::serve() {
  try {
    while (wait_for_events()) {
      count_time();
      while (std::optional<wire::Message> message = control_.next()) {
        if (auto* request = std::get_if<wire::Launch>(&*message)) {
          if (std::optional<Descriptor> channel = launch(*request)) {
            return channel;
          }
        } else if (std::holds_alternative<wire::Identify>(*message)) {
          control_.send(wire::Identify{own_process_id()});
        } else if (job_) {
          handle(*message);
        }
      }
      enforce_deadlines();
    }
  } catch (...) {
    kill_descendants();
    throw;
  }
  kill_descendants();
  return std::nullopt;
}

// False once the driver has gone.
bool Supervisor::wait_for_events() {
  double timeout_s =
      driver_.descriptor() >= 0 ? std::numeric_limits<double>::infinity() : kDriverCheckSeconds;
  if (job_ && (job_->grace_left_s || job_->time_left_s)) {
    const double left_s = job_->grace_left_s ? *job_->grace_left_s : *job_->time_left_s;
    timeout_s = std::clamp(left_s, kShortestWaitSeconds, kSuspensionCheckSeconds);
  }
  const auto [is_driver_readable, has_child_exited, has_message] = wait_until_readable(
      {driver_.descriptor(), child_exits_.descriptor(), control_.descriptor()}, timeout_s);
  if (driver_.has_exited(is_driver_readable)) {
    return false;
  }
  if (has_child_exited) {
    reap();
  }
  if (has_message) {
    control_.read();
  }
  return !control_.is_closed();
}

std::optional<Descriptor> Supervisor::launch(wire::Launch& launch) {
  std::vector<Descriptor> descriptors;
  do {
    descriptors.push_back(control_.take_descriptor());
  } while (std::ssize(descriptors) < launch.descriptors);

  wait_meter_->end_wait();  // the previous job may have been killed while it waited
  const ProcessId supervisor = own_process_id();
  const ProcessId pid = fork_process();
  if (pid == 0) {
    if (!tie_to_parent(supervisor)) {
      exit_at_once(kCannotRunCode);
    }
    if (launch.arguments.empty()) {
      return std::move(descriptors.front());
    }
    run_program(launch, descriptors, wait_meter_file_);
  }
  if (pid < 0) {
    control_.send(wire::Exited{.error = describe_system_error("fork"), .is_refused = true});
    return std::nullopt;
  }
  track_child(pid);
  job_ = Job{.pid = pid, .grace_s = launch.grace_s, .time_left_s = launch.time_limit_s};
  return std::nullopt;
}

void Supervisor::handle(const wire::Message& message) {
  if (const auto* limit = std::get_if<wire::Limit>(&message)) {
    job_->time_left_s = limit->seconds;
  } else if (const auto* extension = std::get_if<command::Extend>(&message)) {
    extension->add_to(job_->time_left_s);
  } else if (const auto* request = std::get_if<wire::Expire>(&message)) {
    expire(request->sends_sigterm);
  } else if (std::holds_alternative<command::Kill>(message)) {
    job_->is_signalled = true;
    kill_process(job_->pid);
  } else if (std::holds_alternative<wire::Release>(message) && !job_->is_signalled) {
    job_->time_left_s.reset();
    job_->grace_left_s.reset();
    control_.send(wire::Release{});
  }
}

void Supervisor::expire(bool sends_sigterm) {
  job_->time_left_s.reset();
  if (!job_->grace_left_s) {
    job_->grace_left_s = job_->grace_s;
  }
  if (sends_sigterm && !std::exchange(job_->is_signalled, true)) {
    terminate_process(job_->pid);
  }
}

// Takes the time since the previous call off the job's deadlines.
void Supervisor::count_time() {
  const double now = monotonic_seconds();
  const double waits_s = wait_meter_->total_seconds(now);
  const double passed_s = now - std::exchange(counted_at_, now);
  const double waited_s = waits_s - std::exchange(counted_waits_s_, waits_s);
  if (!job_ || passed_s > kSuspensionSeconds) {
    return;
  }
  if (job_->time_left_s) {
    *job_->time_left_s -= passed_s - waited_s;
  }
  if (job_->grace_left_s) {
    *job_->grace_left_s -= passed_s;
  }
}

void Supervisor::enforce_deadlines() {
  if (!job_) {
    return;
  }
  if (job_->time_left_s && *job_->time_left_s <= 0) {
    job_->exit.timed_out_at = monotonic_seconds();
    expire(true);
  }
  if (job_->grace_left_s && *job_->grace_left_s <= 0) {
    job_->grace_left_s.reset();
    job_->exit.outlived_grace = true;
    handle(command::Kill{});
  }
}

void Supervisor::reap() {
  child_exits_.clear();
  // Orphans of the job are reaped here too, while it runs.
  if (const std::optional<ChildExit> exit = reap_until(job_ ? job_->pid : 0)) {
    job_->exit.code = exit->code;
    job_->exit.signal = exit->signal;
    kill_descendants();
    control_.send(std::exchange(job_, std::nullopt)->exit);
  }
}

}  // namespace tunewright
