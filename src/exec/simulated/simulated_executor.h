#pragma once

#include <cstdint>
#include <functional>
#include <queue>
#include <unordered_map>
#include <vector>

#include "exec/executor.h"

namespace tunewright {

// What a simulated trainable does next, and how long that takes.
struct SimulatedStep {
  enum class Kind : std::uint8_t { kReport, kReturn, kRaise, kLose };

  Kind kind = Kind::kReport;
  double seconds = 1;
  Map metrics;
  bool with_checkpoint = false;
};

// A learning curve. `iteration` counts from 1, and goes on from a checkpoint's.
using Curve =
    std::function<SimulatedStep(TrialId trial, const Map& config, std::int64_t iteration)>;

// Simulates workers on a virtual clock. It touches no file and starts no process.
class SimulatedExecutor final : public Executor {
 public:
  struct Options {
    std::int64_t workers = 1;  // CPUs
    Curve curve;
    double save_s = 0;  // how long a checkpoint on request takes
    double stop_s = 0;  // how long a worker takes to end
    // The failure with which a request to save ends the trial's worker, if any.
    std::function<std::optional<Failure::Kind>(TrialId)> save_failure;
  };

  explicit SimulatedExecutor(Options options) : options_(std::move(options)) {}

  [[nodiscard]] std::vector<Node> nodes() const override;
  [[nodiscard]] double now() const override { return now_; }
  // Throws std::logic_error for a command that a real worker could not take.
  void execute(const Command& command) override;
  // Moves the clock to the next event and returns only that event.
  void poll(double timeout_s, std::vector<Event>& events) override;

 private:
  struct Worker {
    std::int64_t attempt = 0;
    std::string directory;
    Map config;
    Stamper stamper;
    std::optional<double> deadline;
    std::optional<Event> next;  // nothing while it waits for a command
    double next_at = 0;
    // The event, with its time, that the deadline has replaced by a failure.
    std::optional<std::pair<double, decltype(Event::what)>> cut_off;
    std::uint64_t sequence = 0;
  };
  struct ScheduledEvent {
    double time;
    std::uint64_t sequence;
    TrialId trial;

    auto operator<=>(const ScheduledEvent&) const = default;
  };

  void start(TrialId trial, const command::Start& start);
  void train(TrialId trial, Worker& worker);
  void save(TrialId trial, Worker& worker);
  void schedule(TrialId trial, Worker& worker, double seconds, decltype(Event::what) what);
  StagedCheckpoint stage(const Worker& worker) const;

  Options options_;
  double now_ = 0;
  std::uint64_t last_sequence_ = 0;
  std::unordered_map<TrialId, Worker> workers_;
  std::priority_queue<ScheduledEvent, std::vector<ScheduledEvent>, std::greater<>> schedule_;
};

}  // namespace tunewright
