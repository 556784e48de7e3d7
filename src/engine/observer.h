#pragma once

#include <string>
#include <string_view>

#include "engine/controller.h"

namespace tunewright {

// Watches a run without changing it: a progress display, or a door's callbacks. It is called only
// about committed facts, on the thread that drives the run.
class Observer {
 public:
  virtual ~Observer() = default;

  // The first two calls, before a resume loads or recalls anything. `directory` is the local one.
  virtual void on_opened(const std::string& /*directory*/) {}
  virtual void on_defined(const Map& /*definition*/) {}
  // Whether the observer runs users' code. If so, the log files are flushed before each call, and
  // each event is delivered before the next is handled.
  [[nodiscard]] virtual bool runs_user_code() const { return false; }

  // The controller outlives all later calls.
  virtual void on_begin(const Controller& /*controller*/) {}
  // Around each turn of the loop, of which there are several a second.
  virtual void on_turn_begin() {}
  virtual void on_turn_end(double /*now*/) {}
  virtual void on_trial_event(TrialEvent::Kind /*kind*/, const Trial& /*trial*/) {}
  // Whole lines. The trial is null if it is no longer known.
  virtual void on_output(const Trial* /*trial*/, std::string_view /*text*/) {}
  virtual void on_warning(std::string_view /*text*/) {}
  virtual void on_request(const fact::Steered& /*outcome*/) {}
  virtual void on_end() {}

  // A resume calls load, then recall for each trial that finished after that state was saved.
  [[nodiscard]] virtual Value save() const { return {}; }
  virtual void load(const Value& /*state*/) {}
  virtual void recall(const Trial& /*trial*/) {}
  // The key of the observer's state in a snapshot.
  [[nodiscard]] virtual std::string_view name() const = 0;
};

}  // namespace tunewright
