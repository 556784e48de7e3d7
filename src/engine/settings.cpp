#include "engine/settings.h"

#include <fmt/format.h>

#include <set>

#include "tunewright/error.h"

namespace tunewright {
namespace {

template <typename Number>
void require_at_least(std::string_view name, const std::optional<Number>& value, Number least) {
  if (value && !(*value >= least)) {
    throw InvalidArgument(fmt::format("{} must be at least {}, got {}", name, least, *value));
  }
}

}  // namespace

void Settings::validate() const {
  require_at_least<std::int64_t>("num_samples", num_samples, 0);
  require_at_least<std::int64_t>("max_concurrent_trials", max_concurrent, 1);
  require_at_least<std::int64_t>("max_failures", max_failures, 0);
  require_at_least<std::int64_t>("num_to_keep", retention.per_trial, 1);
  require_at_least<std::int64_t>("num_to_keep_in_experiment", retention.per_experiment, 1);
  require_at_least("time_budget_s", time_budget_s, 0.0);
  if (trial_timeout_s && !(*trial_timeout_s > 0)) {
    throw InvalidArgument(
        fmt::format("trial_timeout_s must be positive, got {}", *trial_timeout_s));
  }
  if (fail_fast && max_failures != 0) {
    throw InvalidArgument("fail_fast ends the run at the first error, so max_failures must be 0");
  }
  if (resources == Resources() && !num_samples && !max_concurrent) {
    throw InvalidArgument(
        "trials that ask for no resources would start without end: set num_samples or "
        "max_concurrent_trials");
  }
  std::set<std::string_view> metrics;
  for (const Objective& objective : objectives) {
    if (!metrics.insert(objective.metric).second) {
      throw InvalidArgument(fmt::format("the metric '{}' is given twice", objective.metric));
    }
  }
}

}  // namespace tunewright
