#include "model/record.h"

#include <array>

namespace tunewright {

std::string_view to_string(EndReason reason) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"", "returned", "condition", "scheduler", "failed", "timed_out", "time_budget", "fail_fast",
       "experiment_stopped", "requested"});
  return kNames[static_cast<std::size_t>(reason)];
}

std::optional<double> Trial::latest(std::string_view metric) const {
  const std::optional<double> value = last_result->number(metric);
  return value ? value : earlier_values.number(metric);
}

Map Trial::latest_metrics() const {
  Map metrics = *last_result;
  for (const Entry& earlier : earlier_values) {
    // Map::set would search all the earlier values too, of which there may be thousands.
    if (last_result->contains(earlier.key)) {
      metrics.set(earlier.key, earlier.value);
    } else {
      metrics.append(earlier);
    }
  }
  return metrics;
}

}  // namespace tunewright
