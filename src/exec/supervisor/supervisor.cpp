#include "exec/supervisor/supervisor.h"

#include <fmt/format.h>

#include <cstring>
#include <limits>

#include "os/clock.h"
#include "os/process.h"
#include "os/process_tree.h"
#include "os/signals.h"
#include "os/spawn.h"
#include "os/wait.h"

namespace tunewright {
namespace {

constexpr double kDriverCheckSeconds = 0.25;

// The first descriptor becomes both standard output and standard error.
[[noreturn]] void run_program(wire::Launch& launch, const std::vector<Descriptor>& descriptors) {
  std::vector<int> numbers{descriptors.front().get()};
  for (const Descriptor& descriptor : descriptors) {
    numbers.push_back(descriptor.get());
  }
  replace_fork(std::move(launch.arguments), std::move(launch.environment), numbers);
}

}  // namespace

Supervisor::Supervisor(Descriptor control, ProcessId driver)
    : control_(std::move(control)), driver_(driver) {
  block_signals();
  start_own_session();
  adopt_orphans();
}

std::optional<Descriptor> Supervisor::serve() {
  try {
    while (wait_for_events()) {
      while (std::optional<wire::Message> message = control_.next()) {
        if (auto* request = std::get_if<wire::Launch>(&*message)) {
          if (std::optional<Descriptor> channel = launch(*request)) {
            return channel;
          }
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
  if (job_ && (job_->kill_at || job_->limit_at)) {
    const double deadline = job_->kill_at ? *job_->kill_at : *job_->limit_at;
    timeout_s = std::min(timeout_s, deadline - monotonic_seconds());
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

  const ProcessId supervisor = own_process_id();
  const ProcessId pid = fork_process();
  if (pid == 0) {
    if (!tie_to_parent(supervisor)) {
      exit_at_once(kCannotRunCode);
    }
    if (launch.arguments.empty()) {
      return std::move(descriptors.front());
    }
    run_program(launch, descriptors);
  }
  if (pid < 0) {
    control_.send(wire::Exited{.error = fmt::format("cannot fork: {}", std::strerror(errno))});
    return std::nullopt;
  }
  job_ = Job{.pid = pid, .grace_s = launch.grace_s};
  if (launch.time_limit_s) {
    job_->limit_at = monotonic_seconds() + *launch.time_limit_s;
  }
  return std::nullopt;
}

void Supervisor::handle(const wire::Message& message) {
  if (const auto* limit = std::get_if<wire::Limit>(&message)) {
    job_->limit_at = monotonic_seconds() + limit->seconds;
  } else if (const auto* request = std::get_if<wire::Expire>(&message)) {
    expire(request->sends_sigterm);
  } else if (std::holds_alternative<command::Kill>(message)) {
    job_->is_signalled = true;
    kill_process(job_->pid);
  } else if (std::holds_alternative<wire::Release>(message) && !job_->is_signalled) {
    job_->limit_at.reset();
    job_->kill_at.reset();
    control_.send(wire::Release{});
  }
}

void Supervisor::expire(bool sends_sigterm) {
  job_->limit_at.reset();
  if (!job_->kill_at) {
    job_->kill_at = monotonic_seconds() + job_->grace_s;
  }
  if (sends_sigterm && !std::exchange(job_->is_signalled, true)) {
    terminate_process(job_->pid);
  }
}

void Supervisor::enforce_deadlines() {
  if (!job_) {
    return;
  }
  const double now = monotonic_seconds();
  if (job_->limit_at && now >= *job_->limit_at) {
    job_->exit.timed_out_at = now;
    expire(true);
  }
  if (job_->kill_at && now >= *job_->kill_at) {
    job_->kill_at.reset();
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
