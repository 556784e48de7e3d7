#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "driver/spec.h"

// The table of plain options. Validation, the stored definition, the bindings and the command's
// reader all walk it, so a row is all that they need of a new option.
namespace tunewright {

struct OptionInfo {
  const char* name;  // in TuneOptions, in the stored definition and on the bound spec
  // The name in Python's configs and the command's key, where they differ.
  const char* python = name;
  const char* command = name;
  std::optional<double> least;
  bool excludes_least = false;
  bool may_be_unlimited = false;  // Python and the command write that as -1
  std::string_view backend;       // the one back end that it applies to, if any
  bool is_stored = false;

  [[nodiscard]] const char* spelling(Door door) const {
    return door == Door::kPython ? python : door == Door::kCommand ? command : name;
  }
};

// Reaches a spec's field through a path of members.
template <auto... kPath>
inline constexpr auto kField = [](auto& spec) -> auto& { return (spec.*....*kPath); };

// Calls visit(info, field) for each option, where field(spec) gives the option's value.
void for_each_option(const auto& visit) {
  using Spec = ExperimentSpec;
  using Info = OptionInfo;
  constexpr auto kSettings = &Spec::settings;
  constexpr auto kRetention = &Settings::retention;
  constexpr auto kSearch = &Spec::search;
  constexpr auto kBackend = &Spec::backend;

  visit(Info{.name = "num_samples", .command = "samples", .least = 0, .may_be_unlimited = true},
        kField<kSettings, &Settings::num_samples>);
  visit(Info{.name = "max_concurrent", .python = "max_concurrent_trials", .least = 1},
        kField<kSettings, &Settings::max_concurrent>);
  visit(Info{.name = "time_budget_s", .command = "time_budget", .least = 0},
        kField<kSettings, &Settings::time_budget_s>);
  visit(Info{.name = "cost_budget", .least = 0, .is_stored = true},
        kField<kSettings, &Settings::cost_budget>);
  visit(Info{.name = "cost_key", .is_stored = true}, kField<kSettings, &Settings::cost_key>);
  visit(Info{.name = "trial_timeout_s",
             .command = "trial_timeout",
             .least = 0,
             .excludes_least = true,
             .is_stored = true},
        kField<kSettings, &Settings::trial_timeout_s>);
  visit(Info{.name = "stop_grace_s", .command = "stop_grace", .least = 0, .is_stored = true},
        kField<&Spec::stop_grace_s>);
  visit(Info{.name = "max_failures", .least = 0, .may_be_unlimited = true, .is_stored = true},
        kField<kSettings, &Settings::max_failures>);
  visit(Info{.name = "fail_fast", .is_stored = true}, kField<kSettings, &Settings::fail_fast>);

  visit(Info{.name = "keep_checkpoints", .python = "num_to_keep", .least = 1, .is_stored = true},
        kField<kSettings, kRetention, &Retention::per_trial>);
  visit(Info{.name = "keep_checkpoints_in_experiment",
             .python = "num_to_keep_in_experiment",
             .least = 1,
             .is_stored = true},
        kField<kSettings, kRetention, &Retention::per_experiment>);
  visit(Info{.name = "checkpoint_at_end", .is_stored = true},
        kField<kSettings, &Settings::checkpoint_at_end>);
  visit(Info{.name = "restore", .is_stored = true}, kField<&Spec::restore>);

  visit(Info{.name = "seed"}, kField<&Spec::seed>);
  visit(Info{.name = "repeat", .least = 1}, kField<&Spec::repeat>);
  visit(Info{.name = "confirm", .is_stored = true}, kField<&Spec::confirm>);
  visit(Info{.name = "warm_start"}, kField<kSearch, &SearchOptions::warm_start>);
  visit(Info{.name = "constraints"}, kField<kSearch, &SearchOptions::constraints>);
  visit(Info{.name = "result_constraints"}, kField<kSearch, &SearchOptions::result_constraints>);

  visit(Info{.name = "directory", .python = "storage_path", .command = "dir"},
        kField<&Spec::directory>);
  visit(Info{.name = "verbosity", .python = "verbose", .command = "verbose", .least = 0},
        kField<&Spec::verbosity>);
  visit(Info{.name = "echoes_output", .python = "log_to_driver", .command = "echo"},
        kField<&Spec::echoes_output>);

  visit(Info{.name = "backend"}, kField<kBackend, &BackendOptions::name>);
  visit(Info{.name = "num_cpus", .command = "cpus", .least = 0, .backend = "local"},
        kField<&Spec::num_cpus>);
  visit(Info{.name = "num_gpus", .command = "gpus", .least = 0, .backend = "local"},
        kField<&Spec::num_gpus>);
  visit(Info{.name = "custom_resources",
             .python = "resources",
             .command = "resources",
             .least = 0,
             .backend = "local"},
        kField<&Spec::custom_resources>);
  visit(Info{.name = "address", .backend = "ray"}, kField<kBackend, &BackendOptions::address>);
  visit(Info{.name = "wait_for_nodes", .backend = "ray"},
        kField<kBackend, &BackendOptions::wait_for_nodes>);
  visit(Info{.name = "partition", .backend = "slurm"},
        kField<kBackend, &BackendOptions::partition>);
  visit(Info{.name = "max_jobs", .least = 1, .backend = "slurm"},
        kField<kBackend, &BackendOptions::max_jobs>);
  visit(Info{.name = "srun_args", .backend = "slurm"},
        kField<kBackend, &BackendOptions::srun_args>);
}

// The door's name for the option with this OptionInfo::name.
std::string spell(Door door, std::string_view name);

// The options with `is_stored`, by name. The other limits, and the search, are stored by the
// engine.
Map describe_options(const ExperimentSpec& spec);

}  // namespace tunewright
