#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tunewright/value.h"

namespace tunewright::cli {

inline constexpr std::string_view kWallTime = "wall_time_s";
inline constexpr std::string_view kPeakMemory = "peak_rss_mb";
bool mentions_measured(std::string_view text);

// How a trial runs the user's program.
struct Program {
  std::vector<std::string> command;
  std::vector<std::string> parameters;                        // the declared flat keys
  std::vector<std::pair<std::string, std::string>> patterns;  // a metric and its expression
  bool runs_in_trial_directory = false;
  // The whole run's time and memory matter, so its end is a result even after reports.
  bool reports_at_exit = false;
  // Set if the program runs as under a W&B agent: the metric whose logging is a report, or empty.
  std::optional<std::string> wandb_metric;

  // For the worker, and back.
  [[nodiscard]] Map describe() const;
  static Program from_description(const Map& description);

  // An argument that names a parameter which the config lacks is left out, and so is one with a
  // {name?TEXT} whose parameter is false. `own` has the trial's seed, trial_id and trial_dir, which
  // give way to parameters of those names.
  [[nodiscard]] std::vector<std::string> arguments_for(const Map& config, const Map& own) const;
  // A {name} that is not replaced, and the parameter that it probably means.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> likely_typos() const;
};

// As a program is given it: text as it is, anything else as JSON.
std::string to_argument(const Value& value);

// Throws InvalidArgument unless it is a regular expression with at most one group.
void check_pattern(const std::string& pattern);

}  // namespace tunewright::cli
