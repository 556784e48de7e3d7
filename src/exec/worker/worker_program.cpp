#include "exec/worker/worker_program.h"

#include <cstdio>
#include <ctime>
#include <limits>
#include <utility>

#include "exec/supervisor/supervisor.h"
#include "os/fork_safety.h"
#include "os/process.h"
#include "os/signal_watch.h"
#include "os/signals.h"
#include "os/system_error.h"
#include "os/wait.h"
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
  wait_meter_.emplace(Descriptor(wire::kWaitMeterDescriptor));
  channel_->use_objects(objects_.emplace(setup_.experiment));
  // Line buffering, so that a killed trial's log has every line that it printed.
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  // Read the time zone once, rather than in every fork.
  format_date(std::time(nullptr));
}

void WorkerProgram::send(wire::Message message) {
  expects_answer_ = std::holds_alternative<event::Reported>(message) ||
                    std::holds_alternative<event::Saved>(message);
  const WaitMeter::Wait wait(*wait_meter_);
  channel_->send(std::move(message));
}

std::optional<wire::Message> WorkerProgram::receive() {
  if (unread_) {
    return std::exchange(unread_, std::nullopt);
  }
  std::optional<WaitMeter::Wait> wait;
  if (expects_answer_) {
    wait.emplace(*wait_meter_);
  }
  std::optional<wire::Message> message = channel_->receive();
  if (!message && channel_->is_closed()) {
    return command::Kill{};
  }
  return message;
}

std::optional<wire::Message> WorkerProgram::try_receive() {
  channel_->read();
  return channel_->next();
}

bool WorkerProgram::serve_forks(const std::function<ProcessId()>& fork) {
  block_signals();
  std::fflush(nullptr);
  const std::string hazard = find_fork_hazard();
  read_files_ = find_read_files(wire::kTrainableDescriptor);
  send(wire::Ready{hazard});
  // Supervisors that have exited count against the limit on processes until they are reaped.
  Children supervisors;
  const ChildExitWatch child_exits;
  while (hazard.empty() && !channel_->is_closed()) {
    wait_until_readable({channel_->descriptor(), child_exits.descriptor(), -1},
                        std::numeric_limits<double>::infinity());
    child_exits.clear();
    supervisors.reap();
    channel_->read();
    while (channel_->next()) {
      if (fork_supervisor(fork, supervisors)) {
        return true;
      }
    }
  }
  return false;
}

// True in the child.
bool WorkerProgram::fork_supervisor(const std::function<ProcessId()>& fork, Children& supervisors) {
  Descriptor control = channel_->take_descriptor();
  const ProcessId pid = fork();
  if (pid == 0) {
    channel_.reset();
    control_ = std::move(control);
  } else if (pid > 0) {
    supervisors.add(pid);
  } else {
    wire::Exited refusal{.error = describe_system_error("fork"), .is_refused = true};
    Channel(std::move(control)).send(std::move(refusal));
  }
  return pid == 0;
}

void WorkerProgram::supervise() {
  std::optional<Descriptor> socket;
  try {
    Supervisor supervisor(std::move(control_), static_cast<ProcessId>(setup_.driver_pid));
    wait_meter_ = supervisor.wait_meter();
    socket = supervisor.serve();
  } catch (const Error&) {
    exit_at_once(1);
  }
  if (!socket) {
    exit_at_once(0);
  }
  channel_.emplace(std::move(*socket), &*objects_);
  unshare_positions(read_files_);
}

std::optional<wire::Preload> WorkerProgram::receive_preload() {
  std::optional<wire::Message> message = receive();
  if (message && std::holds_alternative<wire::Preload>(*message)) {
    return std::get<wire::Preload>(*std::move(message));
  }
  unread_ = std::move(message);
  return std::nullopt;
}

}  // namespace tunewright
