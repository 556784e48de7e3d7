#include "exec/worker/program_process.h"

#include <algorithm>
#include <tuple>

#include "os/clock.h"
#include "os/process_tree.h"
#include "os/spawn.h"
#include "os/wait.h"

namespace tunewright {

ProgramOwner::ProgramOwner() : signals_({SIGCHLD, SIGTERM}) {}

ProgramProcess::ProgramProcess(const ProgramOwner& owner, std::vector<std::string> arguments,
                               std::vector<std::string> environment)
    : owner_(owner) {
  take_charge_of_descendants();
  auto [output, their_output] = make_pipe();
  auto [errors, their_errors] = make_pipe();
  auto [their_answers, answers] = make_pipe();
  started_at_ = monotonic_seconds();
  pid_ = spawn({.arguments = std::move(arguments),
                .environment = std::move(environment),
                .descriptors = {-1, their_output.get(), their_errors.get(), their_answers.get()}});
  track_child(pid_);
  outputs_ = {std::move(output), std::move(errors)};
  answers_ = std::move(answers);
}

ProgramProcess::~ProgramProcess() { kill_descendants(); }

void ProgramProcess::wait(double timeout_s, const OnOutput& on_output) {
  const std::array<bool, 3> is_readable = wait_until_readable(
      {outputs_[0].get(), outputs_[1].get(), owner_.signals_.descriptor()}, timeout_s);
  if (const int signal = is_readable[2] ? owner_.signals_.take() : 0; signal == SIGCHLD) {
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
    } else if (is_readable[stream]) {
      copy_output(stream, on_output);
    }
  }
}

bool ProgramProcess::copy_output(std::size_t stream, const OnOutput& on_output) {
  std::array<char, 65536> buffer;
  const std::string_view bytes(buffer.data(), read_some(outputs_[stream].get(), buffer).bytes);
  if (bytes.empty()) {
    outputs_[stream] = {};
    return false;
  }
  // A failure is ignored here: a full disk stops the run at its next commit.
  write_some(stream == 0 ? kStandardOutput : kStandardError, bytes);
  on_output(stream, bytes);
  return true;
}

void ProgramProcess::reap() {
  if (const std::optional<ChildExit> exit = exit_ ? std::nullopt : reap_until(pid_)) {
    ended_at_ = monotonic_seconds();
    peak_kib_ = std::max(peak_kib_, exit->peak_resident_kib);
    exit_ = {.code = exit->code, .signal = exit->signal};
    kill_descendants();
  }
}

void ProgramProcess::answer(std::string_view line) const {
  // A program that never reads its answers must not block the worker.
  make_nonblocking(answers_);
  std::ignore = write_all(answers_, line);
}

void ProgramProcess::terminate() const {
  if (!exit_) {
    terminate_process_group(pid_);
  }
}

double ProgramProcess::wall_time_s() const {
  return (exit_ ? ended_at_ : monotonic_seconds()) - started_at_;
}

double ProgramProcess::peak_rss_mb() {
  if (!exit_) {
    peak_kib_ = std::max(peak_kib_, peak_resident_kib(pid_));
  }
  return peak_kib_ / 1024;
}

}  // namespace tunewright
