#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "exec/local/local_executor.h"
#include "exec/protocol/object_files.h"
#include "exec/worker/worker.h"
#include "os/active_clock.h"
#include "os/poller.h"

namespace tunewright {

// For debugging: trials run one at a time on the driver's own thread. The caller runs a Worker on
// this link, and whenever the worker waits, the link runs the engine. Time limits are not enforced
// and output is not captured.
class InProcessExecutor final : public Executor, public DriverLink {
 public:
  explicit InProcessExecutor(const WorkerOptions& options);

  // `step` runs one turn of the engine's loop, and returns false once the run is over.
  void drive_with(std::function<bool()> step) { step_ = std::move(step); }

  [[nodiscard]] std::vector<Node> nodes() const override { return {node_}; }
  [[nodiscard]] double now() const override { return clock_.now(); }
  void execute(const Command& command) override;
  void poll(double timeout_s, std::vector<Event>& events) override;
  void wake() override { poller_.wake(); }
  void watch(int descriptor) override { poller_.watch(descriptor); }
  void close() override { step_ = nullptr; }

  [[nodiscard]] const wire::Setup& setup() const override { return setup_; }
  void send(wire::Message message) override;
  std::optional<wire::Message> receive() override;

 private:
  struct Start {
    TrialId trial = 0;
    wire::Assign assignment;
  };

  void start(TrialId trial, const command::Start& start);
  void cancel(TrialId trial);
  [[nodiscard]] bool has_work() const;
  wire::Message copy_through_codec(wire::Message message);

  ActiveClock clock_;
  Node node_;
  wire::Setup setup_;
  ObjectFiles objects_;
  Poller poller_;
  std::function<bool()> step_;
  std::deque<Start> queued_;
  std::optional<Event> current_;  // the trial and attempt that the worker runs
  std::optional<wire::Message> answer_;
  std::vector<Event> events_;
};

}  // namespace tunewright
