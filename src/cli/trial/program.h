#pragma once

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

  // For the worker, and back.
  [[nodiscard]] Map describe() const;
  static Program from_description(const Map& description);

  // An argument that names a parameter which the config lacks is left out. {seed} is the trial's
  // seed, unless a parameter has that name.
  [[nodiscard]] std::vector<std::string> arguments_for(const Map& config, std::int64_t seed) const;
  // A {name} that is not replaced, and the parameter that it probably means.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> likely_typos() const;
};

// As a program is given it: text as it is, anything else as JSON.
std::string to_argument(const Value& value);

// Throws InvalidArgument unless it is a regular expression with at most one group.
void check_pattern(const std::string& pattern);

}  // namespace tunewright::cli
