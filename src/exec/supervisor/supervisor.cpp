#include "exec/supervisor/supervisor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <limits>

#include "os/clock.h"
#include "os/process_tree.h"
#include "os/signals.h"
#include "os/spawn.h"
#include "os/system_error.h"

namespace tunewright {
namespace {

constexpr int kCannotRun = 127;
constexpr double kDriverCheckSeconds = 0.25;

Descriptor watch_child_exits() {
  // An inherited SIG_IGN would have the kernel reap jobs before their status is read.
  struct sigaction action{};
  if (sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
    signal(SIGCHLD, SIG_DFL);
  }
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return opened(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch child processes");
}

void become_job(pid_t supervisor) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != supervisor) {
    _exit(kCannotRun);
  }
}

[[noreturn]] void run_program(wire::Launch& launch, const std::vector<Descriptor>& descriptors) {
  // Out of the way first, since a descriptor may sit where another is to go.
  const int first_free = STDERR_FILENO + static_cast<int>(descriptors.size());
  std::vector<int> moved;
  moved.reserve(descriptors.size());
  for (const Descriptor& descriptor : descriptors) {
    moved.push_back(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, first_free));
  }
  dup2(moved.front(), STDOUT_FILENO);
  for (int target = STDERR_FILENO; const int descriptor : moved) {
    dup2(descriptor, target++);
  }
  unblock_signals();
  execve(launch.arguments.front().c_str(), to_pointers(launch.arguments).data(),
         to_pointers(launch.environment).data());
  fmt::print(stderr, "cannot run {}: {}\n", launch.arguments.front(), std::strerror(errno));
  _exit(kCannotRun);
}

}  // namespace

Supervisor::Supervisor(Descriptor control, pid_t driver)
    : control_(std::move(control)),
      driver_(driver),
      driver_exit_(static_cast<int>(syscall(SYS_pidfd_open, driver, 0))) {
  block_signals();
  setsid();
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    throw_system_error("become a child subreaper");
  }
  child_exits_ = watch_child_exits();
}

std::optional<Descriptor> Supervisor::serve() {
  try {
    while (wait_for_news()) {
      while (std::optional<wire::Message> message = control_.next()) {
        if (auto* request = std::get_if<wire::Launch>(&*message)) {
          if (std::optional<Descriptor> channel = launch(*request)) {
            return channel;
          }
        } else if (job_) {
          obey(*message);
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
bool Supervisor::wait_for_news() {
  double timeout_s = driver_exit_ ? std::numeric_limits<double>::infinity() : kDriverCheckSeconds;
  if (job_ && (job_->kill_at || job_->limit_at)) {
    const double deadline = job_->kill_at ? *job_->kill_at : *job_->limit_at;
    timeout_s = std::min(timeout_s, deadline - monotonic_seconds());
  }
  std::array<pollfd, 3> sources{{{.fd = driver_exit_.get(), .events = POLLIN},
                                 {.fd = child_exits_.get(), .events = POLLIN},
                                 {.fd = control_.descriptor(), .events = POLLIN}}};
  poll(sources.data(), sources.size(), to_milliseconds(timeout_s));
  const auto& [driver, children, control] = sources;
  if (driver_exit_ ? driver.revents != 0 : kill(driver_, 0) != 0) {
    return false;
  }
  if (children.revents != 0) {
    reap();
  }
  if (control.revents != 0) {
    control_.read();
  }
  return !control_.is_closed();
}

std::optional<Descriptor> Supervisor::launch(wire::Launch& launch) {
  std::vector<Descriptor> descriptors;
  do {
    descriptors.push_back(control_.take_descriptor());
  } while (std::ssize(descriptors) < launch.descriptors);

  const pid_t supervisor = getpid();
  const pid_t pid = fork();
  if (pid == 0) {
    become_job(supervisor);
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

void Supervisor::obey(const wire::Message& message) {
  if (const auto* limit = std::get_if<wire::Limit>(&message)) {
    job_->limit_at = monotonic_seconds() + limit->seconds;
  } else if (const auto* request = std::get_if<wire::Expire>(&message)) {
    expire(request->sends_sigterm);
  } else if (std::holds_alternative<command::Kill>(message)) {
    job_->is_signalled = true;
    kill(job_->pid, SIGKILL);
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
    kill(job_->pid, SIGTERM);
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
    obey(command::Kill{});
  }
}

void Supervisor::reap() {
  signalfd_siginfo notice{};
  if (read(child_exits_.get(), &notice, sizeof(notice)) < 0) {
    return;
  }
  int status = 0;
  // Orphans of the job are reaped here too, while it runs.
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
    if (job_ && pid == job_->pid) {
      job_->exit.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
      job_->exit.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      kill_descendants();
      control_.send(std::exchange(job_, std::nullopt)->exit);
      return;
    }
  }
}

}  // namespace tunewright
