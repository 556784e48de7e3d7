#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "exec/local/assignment.h"
#include "exec/local/output_tail.h"
#include "exec/protocol/connection.h"
#include "exec/supervisor/supervisor_programs.h"
#include "os/descriptor.h"

namespace tunewright {

// What the parts of a local executor share.
struct LaunchContext {
  explicit LaunchContext(LocalOptions given);

  LocalOptions options;
  wire::Setup setup;
  Descriptor trainable;
  ObjectFiles objects;
  SupervisorPrograms programs;
  Poller poller;
  std::set<std::string> shown_notices;  // from workers
};

// Starts supervisors and workers from one fork server, which it owns. It starts fresh worker
// programs instead if the server reports that forking is unsafe.
class Launcher {
 public:
  enum class State : std::uint8_t { kLoading, kForking, kFresh, kDead };

  // `on_change` is called from the poller when the state has changed; it may destroy the launcher.
  Launcher(LaunchContext& context, const WorkerResources& resources,
           std::function<void()> on_change);
  // The server is a fork of that of `parent`, which is in kForking, and imports more modules.
  Launcher(std::shared_ptr<Launcher> parent, wire::Preload preload,
           std::function<void()> on_change);

  [[nodiscard]] State state() const { return state_; }
  // In kFresh: why forking is unsafe.
  [[nodiscard]] const wire::Ready& refusal() const { return ready_; }
  // In kDead: the failure of the attempts that waited for the server.
  [[nodiscard]] const Failure& failure() const { return failure_; }
  [[nodiscard]] bool was_interrupted() const { return was_interrupted_; }

  // In kForking and kFresh: starts a supervisor and returns its control socket.
  Descriptor start_supervisor();
  // Asks `supervisor` to start a worker on the socket `workers_end`, the other end of `worker`.
  void start_worker(Connection& supervisor, Connection& worker, Descriptor workers_end,
                    const std::string& log, std::optional<double> time_limit_s);

  // Asks the server to exit, or kills it while it loads. No worker can be started after this.
  void stop_server();
  [[nodiscard]] bool has_server() const { return supervisor_.has_value(); }

 private:
  // Returns the server's end of its channel.
  Descriptor connect(Descriptor supervisor);
  void start_program(Connection& supervisor, Descriptor output, Descriptor channel,
                     std::optional<double> time_limit_s);
  void notify_of_change(void (Launcher::*read)());
  void read_server();
  void read_supervisor();
  void on_server_exit(const wire::Exited& exit);

  LaunchContext& context_;
  std::shared_ptr<Launcher> parent_;  // whose end would take this server with it
  std::vector<std::string> environment_;
  std::function<void()> on_change_;
  State state_ = State::kLoading;
  wire::Ready ready_;
  Failure failure_;
  bool was_interrupted_ = false;
  Descriptor output_;  // what the server prints
  OutputTail tail_;
  std::optional<Connection> supervisor_;
  std::optional<Connection> server_;
};

}  // namespace tunewright
