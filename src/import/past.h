#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "model/record.h"

namespace tunewright {

// A trial that another tool ran.
struct PastTrial {
  std::string id;
  std::string tag;
  std::filesystem::path directory;  // empty if it has none
  Map config;                       // at its start
  // Read when wanted, since all trials' curves may not fit in memory. A result that has a map under
  // "config" gives the trial that config, and one with a checkpoint names its folder.
  std::function<std::vector<Map>()> results;
  EndReason reason = EndReason::kReturned;
  std::string error;
  double started = 0;  // Unix times, or 0
  double ended = 0;
};

struct PastExperiment {
  std::string tool;  // "Optuna"
  std::string trainable = "trial";
  Map domains;                       // those that the source declares, by key
  std::vector<std::string> metrics;  // the objectives, as far as the source tells
  std::vector<Mode> modes;
  std::vector<std::string> result_constraints;
  std::vector<PastTrial> trials;
  std::vector<std::string> notes;  // for the user: what was assumed or left out
};

}  // namespace tunewright
