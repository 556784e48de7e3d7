#include "driver/validation.h"

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <type_traits>

#include "driver/options.h"

namespace tunewright {
namespace {

// `item` names an entry of an option that is a map.
template <typename Field>
void check_bound(Door door, const OptionInfo& option, const Field& field,
                 std::string_view item = "") {
  if constexpr (requires { field.has_value(); }) {
    if (field) {
      check_bound(door, option, *field);
    }
  } else if constexpr (requires { typename Field::mapped_type; }) {
    for (const auto& [name, amount] : field) {
      check_bound(door, option, amount, fmt::format("'{}' ", name));
    }
  } else if constexpr (std::is_arithmetic_v<Field>) {
    const auto number = static_cast<double>(field);
    if (!(option.excludes_least ? number > *option.least : number >= *option.least)) {
      const bool takes_minus_one = option.may_be_unlimited && door != Door::kCpp;
      refuse_option(door, option.name,
                    fmt::format("{}must be {} {}{}, not {}", item,
                                option.excludes_least ? "more than" : "at least", *option.least,
                                takes_minus_one ? ", or -1 for no limit" : "", field));
    }
  }
}

void check_backend(const ExperimentSpec& spec) {
  const std::string backend = backend_name(spec);
  if (backend != "local" && backend != "ray" && backend != "slurm") {
    refuse_option(spec.door, "backend",
                  fmt::format("must be 'local', 'ray' or 'slurm', not '{}'", backend));
  }
  for_each_option([&](const OptionInfo& option, const auto& field) {
    if constexpr (requires { field(spec).has_value(); }) {
      if (field(spec) && !option.backend.empty() && option.backend != backend) {
        refuse_option(spec.door, option.name,
                      fmt::format("is for the {} back end, not {}", option.backend, backend));
      }
    }
  });
  if (backend != "local" && spec.execution == Execution::kThreads) {
    refuse_option(spec.door, "backend", backend + " needs Isolation::kProcesses");
  }
  if (backend != "local" && spec.execution == Execution::kCallerThread) {
    refuse_option(spec.door, "local_mode", "is for the local back end, not " + backend);
  }
}

void check_machine(const ExperimentSpec& spec) {
  if (std::isinf(spec.num_cpus.value_or(0))) {
    refuse_option(spec.door, "num_cpus", "must be finite");
  }
  for (const auto& [name, amount] : spec.custom_resources.value_or(Resources().custom)) {
    if (std::isinf(amount)) {
      refuse_option(spec.door, "custom_resources", fmt::format("'{}' must be finite", name));
    }
  }
}

void check_limits(const ExperimentSpec& spec) {
  const Settings& settings = spec.settings;
  if (settings.fail_fast && settings.max_failures != 0) {
    refuse_option(spec.door, "fail_fast",
                  "ends the run at the first error, so max_failures must be 0");
  }
  if (settings.resources == Resources() && !settings.num_samples && !settings.max_concurrent) {
    refuse_option(spec.door, "num_samples",
                  fmt::format("or {} must set a limit: trials that ask for no resources would "
                              "start without end",
                              spell(spec.door, "max_concurrent")));
  }
  if (!settings.cost_budget && settings.cost_key != Settings().cost_key) {
    refuse_option(spec.door, "cost_key", "has no effect without cost_budget");
  }
  if (settings.trial_timeout_s && spec.execution == Execution::kThreads) {
    refuse_option(spec.door, "trial_timeout_s",
                  "needs Isolation::kProcesses, since a thread cannot be ended");
  }
  if (spec.execution == Execution::kCallerThread && settings.resources &&
      settings.resources->workers > 1) {
    refuse_option(spec.door, "local_mode",
                  "runs one worker at a time: debug with with_workers(..., 1)");
  }
}

void check_objectives(const ExperimentSpec& spec) {
  std::set<std::string_view> metrics;
  for (const Objective& objective : spec.settings.objectives) {
    if (!metrics.insert(objective.metric).second) {
      throw InvalidOption(spec.door == Door::kCpp ? "objectives" : "metric",
                          fmt::format("the metric '{}' is given twice", objective.metric));
    }
  }
}

}  // namespace

void refuse_option(Door door, std::string_view name, std::string_view complaint) {
  const std::string option = spell(door, name);
  throw InvalidOption(option, fmt::format("{} {}", option, complaint));
}

void validate(const ExperimentSpec& spec) {
  for_each_option([&](const OptionInfo& option, const auto& field) {
    if (option.least) {
      check_bound(spec.door, option, field(spec));
    }
  });
  check_backend(spec);
  check_machine(spec);
  check_limits(spec);
  check_objectives(spec);
}

}  // namespace tunewright
