#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/random.h"
#include "engine/controller.h"
#include "exec/simulated/simulated_executor.h"

namespace tunewright::testing {

// Everything that defines a simulated experiment. Equal scenarios give equal runs.
struct Scenario {
  Settings settings;
  Map scheduler = {{"name", "fifo"}};
  SimulatedExecutor::Options workers;
  bool confirms = false;

  // New, prepared policies over the space {"x": uniform(0, 1)}.
  [[nodiscard]] PolicySet policies() const;
};

// A curve that reports {"score": x * iteration} for `length` iterations, a second each.
Curve rising_curve(std::int64_t length, bool with_checkpoints = false);

// Random sizes, limits and retention, and curves with peaks, failures, early ends, jumps in time,
// NaN and infinities, all drawn from the seed.
Scenario random_scenario(const std::string& scheduler, std::uint64_t seed);
const std::vector<std::string>& every_scheduler();
// Any but kStopRun, about one of the first `trials` trials or the next.
Request random_request(Rng& rng, TrialId trials);

// Drives a controller through the simulator and keeps what passed between them.
class Rig {
 public:
  struct Turn {
    double time = 0;
    std::optional<Event> event;  // nothing for the beginning, and for the passing of time
    Decisions step;
  };

  explicit Rig(const Scenario& scenario);
  Rig(const Scenario& scenario, PolicySet policies);

  // Returns false once the run is over.
  bool advance();
  // Throws std::logic_error if the run does not end.
  Rig& finish();
  void interrupt();
  // Gives the outcome.
  fact::Steered steer(const Request& request);

  [[nodiscard]] Controller& controller() { return controller_; }
  [[nodiscard]] const std::vector<Turn>& turns() const { return turns_; }
  // Every trial's state after applying all facts.
  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }
  [[nodiscard]] std::size_t most_workers() const { return most_workers_; }
  [[nodiscard]] const std::set<CheckpointKey>& checkpoints() const { return checkpoints_; }
  [[nodiscard]] std::vector<std::string> warnings() const;
  [[nodiscard]] std::string error() const;

 private:
  void act(std::optional<Event> event);
  void follow(const Fact& fact);
  void follow(const Command& command);

  SimulatedExecutor executor_;
  Controller controller_;
  std::vector<Turn> turns_;
  std::vector<Trial> trials_;
  std::set<CheckpointKey> checkpoints_;
  std::map<TrialId, CheckpointKey> loading_;  // until the worker's next event
  std::set<TrialId> workers_;
  std::size_t most_workers_ = 0;
};

}  // namespace tunewright::testing
