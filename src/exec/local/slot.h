#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "exec/local/attempt.h"
#include "exec/local/launcher.h"
#include "tunewright/error.h"

namespace tunewright {

// The driver's end of one supervisor, and of the worker that it runs: one attempt at a time.
class Slot {
 public:
  // Gets each attempt once its process tree is gone or its worker is free. `is_interrupted` says
  // that it died of a SIGTERM or SIGINT from outside.
  using OnEnd = std::function<void(Attempt attempt, std::optional<Failure>, bool is_interrupted)>;
  using OnImport = std::function<void(wire::Import)>;

  // Reports, checkpoints and notices go to `events`.
  Slot(LaunchContext& context, std::shared_ptr<Launcher> launcher, std::vector<Event>& events,
       OnEnd on_end, OnImport on_import);

  [[nodiscard]] const std::shared_ptr<Launcher>& launcher() const { return launcher_; }
  [[nodiscard]] Attempt* attempt() { return attempt_ ? &*attempt_ : nullptr; }
  // 0 until the supervisor has said it.
  [[nodiscard]] ProcessId supervisor_id() const { return supervisor_id_; }
  [[nodiscard]] bool is_dead() const { return !supervisor_; }
  [[nodiscard]] bool has_process() const { return has_process_; }
  [[nodiscard]] bool is_empty() const { return supervisor_ && !has_process_; }
  [[nodiscard]] bool has_idle_worker() const { return worker_ && !attempt_; }

  // For a slot that is empty or has an idle worker. Throws Error if no worker can be started, and
  // then leaves the attempt with the caller.
  void run(Attempt& attempt, wire::Assign assignment);
  // Any command but Start, for the current attempt.
  void execute(const Command& command);
  // Asks an idle worker to exit.
  void retire();

 private:
  void start_worker(const std::string& log, std::optional<double> time_limit_s);
  void answer(wire::Message message);
  void stop(const command::Stop& stop);
  void kill();
  void abort(const Error& error, Failure::Kind kind);
  bool read_worker();
  void handle(wire::Message message);
  void handle_done(wire::Done done);
  void read_supervisor();
  void handle_exit(const wire::Exited& exit);
  void end(std::optional<Failure> failure, bool is_interrupted);

  LaunchContext& context_;
  std::shared_ptr<Launcher> launcher_;
  std::vector<Event>& events_;
  OnEnd on_end_;
  OnImport on_import_;
  std::optional<Connection> supervisor_;
  std::optional<Connection> worker_;
  ProcessId supervisor_id_ = 0;
  bool has_process_ = false;
  std::optional<Attempt> attempt_;
};

}  // namespace tunewright
