#pragma once

#include <functional>
#include <optional>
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
};

// Starts the supervisors and workers of the trials that have one allotment. It owns their fork
// server, and falls back to fresh worker programs if that finds forking unsafe.
class Launcher {
 public:
  enum class State : std::uint8_t { kLoading, kForking, kFresh, kDead };

  // `on_change` is called from the poller when the state has changed; it may destroy the launcher.
  Launcher(LaunchContext& host, const Allotment& allotment, std::function<void()> on_change);

  [[nodiscard]] State state() const { return state_; }
  // In kFresh: why.
  [[nodiscard]] const std::string& hazard() const { return hazard_; }
  // In kDead: what becomes of the attempts that waited for the server.
  [[nodiscard]] const Failure& failure() const { return failure_; }
  [[nodiscard]] bool was_interrupted() const { return was_interrupted_; }

  // In kForking and kFresh: a new supervisor's control socket.
  Descriptor start_supervisor();
  // Has one of those supervisors start a worker that listens at the other end of `worker`.
  void start_worker(Connection& supervisor, Connection& worker, Descriptor workers_end,
                    const std::string& log, std::optional<double> time_limit_s);

  // Asks the server to exit, or kills it while it loads. No worker can be started after this.
  void dismiss();
  [[nodiscard]] bool has_server() const { return supervisor_.has_value(); }

 private:
  void start_program(Connection& supervisor, Descriptor output, Descriptor channel,
                     std::optional<double> time_limit_s);
  void notify_of_change(void (Launcher::*read)());
  void read_server();
  void read_supervisor();
  void die(const wire::Exited& exit);

  LaunchContext& host_;
  std::vector<std::string> environment_;
  std::function<void()> on_change_;
  State state_ = State::kLoading;
  std::string hazard_;
  Failure failure_;
  bool was_interrupted_ = false;
  Descriptor output_;  // what the server prints
  OutputTail tail_;
  std::optional<Connection> supervisor_;
  std::optional<Connection> server_;
};

}  // namespace tunewright
