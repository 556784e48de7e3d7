#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "engine/controller.h"
#include "engine/on_demand_source.h"
#include "store/store.h"

namespace tunewright {

// Connects a controller to its store, as Run does, but with the caller as the executor: `ask` hands
// over a start command, and the other calls are the worker's events. Each call commits before it
// returns. If a commit fails, the next call commits those facts too.
class AskTellRun {
 public:
  // Hears of trials once they are committed. A reopened run first shows the stored ones, in any
  // order.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_started(TrialId trial, Map config, std::int64_t seed) = 0;
    // After on_started, for a trial that was running when the study was closed.
    virtual void on_recalled(const Trial& running) = 0;
    virtual void on_finished(const Trial& trial) = 0;
  };

  // Prepares the source and opens the experiment in `directory`, if it holds one. An empty
  // directory name keeps no files. Throws InvalidArgument if the stored experiment is another.
  AskTellRun(Settings settings, std::optional<std::uint64_t> seed, std::shared_ptr<Source> source,
             std::shared_ptr<Scheduler> scheduler, const std::string& directory,
             Listener& listener);

  // Starts a trial and returns its number, or returns the source's reason for giving none.
  std::variant<TrialId, Wait, Exhausted> ask();
  // Says that the caller means to ask for so many more trials, or with nothing, that it is unknown.
  void plan(std::optional<std::int64_t> trials);
  void enqueue(const Map& point);
  // Returns the trial's latest metrics. If the scheduler stops the trial, it ends.
  Map report(TrialId trial, Map result);
  // Each ends a running trial.
  void end(TrialId trial);
  void complete(TrialId trial, Map result);
  void fail(TrialId trial, Failure failure);
  void abandon(TrialId trial);
  // Records that the caller has left. Running trials stay running, to be told after a reopening.
  void close();

 private:
  void restore();
  void show_start(const Trial& trial);
  void stamp(const Trial& trial, Map& result, bool is_last) const;
  // Null if the trial has ended already, in a call whose commit failed.
  [[nodiscard]] const Trial* find_running(TrialId trial) const;
  void act();
  [[nodiscard]] double now() const;

  Listener& listener_;
  std::shared_ptr<OnDemandSource> source_;
  std::shared_ptr<Budget> budget_;
  std::optional<Store> store_;
  Map definition_;  // as stored
  std::optional<Controller> controller_;
  TrialId asked_ = 0;  // how many trials the caller has been given
  double elapsed_before_ = 0;
  std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();
};

}  // namespace tunewright
