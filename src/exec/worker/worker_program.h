#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "exec/protocol/channel.h"
#include "exec/supervisor/wait_meter.h"
#include "exec/worker/worker.h"
#include "os/descriptor.h"
#include "os/process.h"
#include "os/spawn.h"

namespace tunewright {

// The link of a program that a LocalExecutor has started: a worker, or a fork server.
class WorkerProgram final : public DriverLink {
 public:
  // Reads the setup from the descriptor that the program was started with.
  WorkerProgram();

  [[nodiscard]] const wire::Setup& setup() const override { return setup_; }
  void send(wire::Message message) override;
  std::optional<wire::Message> receive() override;
  std::optional<wire::Message> try_receive() override;

  // For a fork server that has loaded the trainable: tells the driver whether forking is safe, and
  // forks with `fork`, which must set errno if it fails, as often as the driver asks. Returns true
  // in each child, which must call supervise, and false in the server once it is no longer needed.
  // Signals stay blocked.
  bool serve_forks(const std::function<ProcessId()>& fork);
  // Runs a Supervisor, and exits with it. Returns in each of its forks, which is a worker, with
  // signals still blocked.
  void supervise();
  // For such a worker: waits for its first message, which is left for receive unless it is this.
  std::optional<wire::Preload> receive_preload();

 private:
  bool fork_supervisor(const std::function<ProcessId()>& fork, Children& supervisors);

  std::optional<Channel> channel_;
  wire::Setup setup_;
  std::optional<ObjectFiles> objects_;
  std::optional<WaitMeter> wait_meter_;
  std::optional<wire::Message> unread_;
  bool expects_answer_ = false;
  Descriptor control_;
  std::vector<int> read_files_;
};

}  // namespace tunewright
