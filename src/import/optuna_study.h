#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "import/import.h"
#include "import/past.h"

namespace tunewright {

// A trial as both of Optuna's storages hold it.
struct OptunaTrial {
  // In the order of Optuna's numbers for them.
  enum class State : std::uint8_t { kRunning, kComplete, kPruned, kFail, kWaiting };

  // `distribution` is JSON, and `internal` the value or the index of a choice.
  void set_param(const std::string& name, double internal, std::string_view distribution);
  [[nodiscard]] bool has_ended() const {
    return state != State::kRunning && state != State::kWaiting;
  }

  State state = State::kRunning;
  Map params;
  Map domains;
  std::vector<double> values;
  std::map<std::int64_t, double> curve;  // by step
  Map user_attrs;
  Map system_attrs;
  double started = 0;  // Unix times, or 0
  double ended = 0;
};

struct OptunaStudy {
  std::string name;
  std::vector<Mode> modes;
  Map system_attrs;
  std::vector<OptunaTrial> trials;
};

// For "2026-01-31 23:59:59.5", also with a T. It is taken for UTC. 0 for other text.
double unix_time_of(std::string_view timestamp);

// Throws InvalidArgument unless `wanted` is one of the names, or is empty and there is one name.
std::size_t choose_study(const std::vector<std::string>& names, const std::string& wanted);

PastExperiment to_past_experiment(const OptunaStudy& study, const ImportOptions& options);

}  // namespace tunewright
