#include "exec/worker/worker_program.h"

#include <cstdio>
#include <ctime>

#include "exec/supervisor/supervisor.h"
#include "os/fork_safety.h"
#include "os/process.h"
#include "os/signals.h"
#include "tunewright/error.h"

namespace tunewright {

WorkerProgram::WorkerProgram() : channel_(Descriptor(wire::kChannelDescriptor)) {
  close_on_exec(wire::kChannelDescriptor);
  close_on_exec(wire::kTrainableDescriptor);
  std::optional<wire::Message> message = channel_->receive();
  if (!message || !std::holds_alternative<wire::Setup>(*message)) {
    throw Error("a worker must be started by Tunewright's executor");
  }
  setup_ = std::get<wire::Setup>(std::move(*message));
  channel_->use_objects(objects_.emplace(setup_.experiment));
  // Line buffering, so that a killed trial's log has every line that it printed.
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  // Read the time zone once, rather than in every fork.
  format_date(std::time(nullptr));
}

void WorkerProgram::send(wire::Message message) { channel_->send(std::move(message)); }

std::optional<wire::Message> WorkerProgram::receive() {
  std::optional<wire::Message> message = channel_->receive();
  if (!message && channel_->is_closed()) {
    return command::Kill{};
  }
  return message;
}

bool WorkerProgram::serve_forks(const std::function<ProcessId()>& fork) {
  block_signals();
  std::fflush(nullptr);
  const std::string hazard = find_fork_hazard();
  read_files_ = find_read_files(wire::kTrainableDescriptor);
  send(wire::Ready{hazard});
  while (hazard.empty() && !channel_->is_closed()) {
    if (!channel_->receive()) {
      continue;
    }
    Descriptor control = channel_->take_descriptor();
    // If the fork fails, the driver sees the control socket close.
    if (fork() == 0) {
      channel_.reset();
      control_ = std::move(control);
      return true;
    }
  }
  return false;
}

void WorkerProgram::supervise() {
  std::optional<Descriptor> socket;
  try {
    socket = Supervisor(std::move(control_), static_cast<ProcessId>(setup_.driver_pid)).serve();
  } catch (const Error&) {
    exit_at_once(1);
  }
  if (!socket) {
    exit_at_once(0);
  }
  channel_.emplace(std::move(*socket), &*objects_);
  unshare_positions(read_files_);
}

}  // namespace tunewright
