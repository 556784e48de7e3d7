#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/fact.h"
#include "exec/executor.h"

namespace tunewright {

// Something that observers want to hear about a trial.
struct News {
  enum class Kind : std::uint8_t {
    kCreated,
    kStarted,
    kReported,
    kSaved,
    kReconfigured,
    kRetrying,  // it failed, and will start again
    kFinished,  // its worker is gone and its files are complete
  };

  Kind kind;
  TrialId trial;
};

// The controller's output. The facts must be committed before any of the rest is acted on.
struct Decisions {
  std::vector<Fact> facts;
  std::vector<News> news;
  std::vector<std::string> warnings;
  std::vector<Command> commands;

  void clear() {
    facts.clear();
    news.clear();
    warnings.clear();
    commands.clear();
  }
};

}  // namespace tunewright
