#include "exec/worker/program_process.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/open_file.h"
#include "os/process_tree.h"
#include "os/spawn.h"

namespace tunewright {

ProgramOwner::ProgramOwner() : signals_({SIGCHLD, SIGTERM}) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

ProgramProcess::ProgramProcess(const ProgramOwner& owner, std::vector<std::string> arguments,
                               std::vector<std::string> environment)
    : owner_(owner) {
  auto [output, their_output] = make_pipe();
  auto [errors, their_errors] = make_pipe();
  auto [their_answers, answers] = make_pipe();
  started_at_ = monotonic_seconds();
  pid_ = spawn({.arguments = std::move(arguments),
                .environment = std::move(environment),
                .descriptors = {-1, their_output.get(), their_errors.get(), their_answers.get()}});
  outputs_ = {std::move(output), std::move(errors)};
  answers_ = std::move(answers);
}

ProgramProcess::~ProgramProcess() { kill_descendants(); }

void ProgramProcess::wait(double timeout_s, const OnOutput& on_output) {
  std::array<pollfd, 3> sources{{{.fd = outputs_[0].get(), .events = POLLIN},
                                 {.fd = outputs_[1].get(), .events = POLLIN},
                                 {.fd = owner_.signals_.descriptor(), .events = POLLIN}}};
  poll(sources.data(), sources.size(), to_milliseconds(timeout_s));
  if (const int signal = sources[2].revents != 0 ? owner_.signals_.take() : 0; signal == SIGCHLD) {
    reap();
  } else if (signal == SIGTERM) {
    is_terminated_ = true;
    terminate();
  }
  for (std::size_t stream = 0; stream < outputs_.size(); ++stream) {
    if (exit_ && outputs_[stream]) {
      make_nonblocking(outputs_[stream]);
      while (copy_output(stream, on_output)) {
      }
    } else if (sources[stream].revents != 0) {
      copy_output(stream, on_output);
    }
  }
}

bool ProgramProcess::copy_output(std::size_t stream, const OnOutput& on_output) {
  std::array<char, 65536> buffer;
  const ssize_t size = read(outputs_[stream].get(), buffer.data(), buffer.size());
  if (size <= 0) {
    outputs_[stream] = {};
    return false;
  }
  const std::string_view bytes(buffer.data(), static_cast<std::size_t>(size));
  // A full disk shows at the next commit.
  std::ignore = write(stream == 0 ? STDOUT_FILENO : STDERR_FILENO, bytes.data(), bytes.size());
  on_output(stream, bytes);
  return true;
}

void ProgramProcess::reap() {
  int status = 0;
  rusage usage{};
  for (pid_t pid = 0; !exit_ && (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
    if (pid == pid_) {
      ended_at_ = monotonic_seconds();
      peak_kib_ = std::max(peak_kib_, usage.ru_maxrss);
      exit_ = {.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
               .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
      kill_descendants();
    }
  }
}

void ProgramProcess::answer(std::string_view line) const {
  // A program that never reads its answers must not block this one.
  make_nonblocking(answers_);
  std::ignore = write_all(answers_, line);
}

void ProgramProcess::terminate() const {
  if (!exit_) {
    killpg(pid_, SIGTERM);
  }
}

double ProgramProcess::wall_time_s() const {
  return (exit_ ? ended_at_ : monotonic_seconds()) - started_at_;
}

double ProgramProcess::peak_rss_mb() {
  constexpr std::string_view kLabel = "VmHWM:";
  const std::string status = exit_ ? "" : read_small_file(fmt::format("/proc/{}/status", pid_));
  if (const std::size_t label = status.find(kLabel); label != std::string::npos) {
    peak_kib_ = std::max(peak_kib_, std::strtol(&status[label + kLabel.size()], nullptr, 10));
  }
  return static_cast<double>(peak_kib_) / 1024;
}

}  // namespace tunewright
