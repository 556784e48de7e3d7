#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "exec/executor.h"
#include "model/fact.h"

namespace tunewright {

// A change in a trial, for observers.
struct TrialEvent {
  enum class Kind : std::uint8_t {
    kCreated,
    kStarted,
    kReported,
    kSaved,
    kReconfigured,
    kRetrying,  // the trial failed, and will start again
    kFinished,  // the trial's worker is gone and its files are complete
  };

  Kind kind;
  TrialId trial;
};

// The controller's output. The facts must be committed before the other fields are acted on.
struct Decisions {
  std::vector<Fact> facts;
  std::vector<TrialEvent> trial_events;
  std::vector<std::string> warnings;
  std::vector<Command> commands;

  void clear() {
    facts.clear();
    trial_events.clear();
    warnings.clear();
    commands.clear();
  }
};

}  // namespace tunewright
