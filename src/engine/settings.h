#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/record.h"

namespace tunewright {

// Which checkpoints are kept, besides those that a live trial needs.
struct Retention {
  std::optional<std::int64_t> per_trial;       // a trial's n best, plus its latest
  std::optional<std::int64_t> per_experiment;  // the n best overall, and no others
  std::optional<Objective> ranking;            // without one, newer is better
};

// Ends a trial whose result has `key` at or above `threshold`.
struct StopCondition {
  std::string key;
  double threshold = 0;
};

// How a trainable saves checkpoints.
enum class Saving : std::uint8_t {
  kWithReports,  // a function, which attaches checkpoints to reports
  kOnRequest,    // a class with a save hook
  kNever,        // a class without a save hook
};

// Which of its names a trial gets. Each level includes those before it.
enum class TrialNaming : std::uint8_t {
  kId,   // for a trial that is never stored or shown
  kTag,  // its name and its tag
  kDirectory,
};

// What the controller needs to know about an experiment.
struct Settings {
  std::string trainable = "trial";
  Saving saving = Saving::kWithReports;
  std::vector<Objective> objectives;
  // The run fails early if a trial completes and no trial has reported one of these metrics.
  std::vector<std::string> required_metrics;
  std::optional<std::int64_t> num_samples = 1;  // nothing means no limit
  std::vector<StopCondition> stop;

  std::optional<Resources> resources = Resources{.cpu = 1};  // nothing if each plan sets its own
  bool has_elastic_pool = false;  // a request that fits no node waits for one
  std::optional<std::int64_t> max_concurrent;
  bool has_one_worker = false;  // max_concurrent is 1, and cannot be changed
  std::optional<double> time_budget_s;
  std::optional<double> cost_budget;             // for the sum of the trials' costs
  std::string cost_key = "cost";                 // under which a trial reports its cost so far
  std::optional<double> trial_timeout_s;         // running time, over all of a trial's attempts
  std::optional<std::int64_t> max_failures = 0;  // retries per trial; nothing means no limit
  bool fail_fast = false;
  // The run fails after this many failed trials, if no trial has ever reported.
  std::optional<std::int64_t> most_silent_failures;

  Retention retention;
  bool checkpoint_at_end = false;
  std::optional<CheckpointRef> initial_checkpoint;

  std::uint64_t seed = 0;
  std::uint64_t run_id = 0;  // keeps trial ids apart between runs with one seed
  double epoch = 0;          // the Unix time that experiment time 0 stands for
  TrialNaming naming = TrialNaming::kDirectory;
  std::size_t longest_directory = 130;  // of a trial, without the date suffix
};

}  // namespace tunewright
