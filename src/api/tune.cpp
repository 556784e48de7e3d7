#include "tunewright/tune.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "api/observers.h"
#include "base/json.h"
#include "driver/driver.h"
#include "driver/signal_forwarder.h"
#include "os/signals.h"
#include "os/spawn.h"

namespace tunewright {
namespace {

// Set in the copy of the program that serves trials. It lists the directories of the earlier calls
// of tune, which that copy must not run again.
constexpr const char* kEarlierCallsVariable = "TUNEWRIGHT_EARLIER_CALLS";

// Records this call of tune, and returns the directories of the earlier calls.
List note_call(const std::string& directory) {
  static std::mutex mutex;
  static List calls;
  const std::scoped_lock lock(mutex);
  List earlier = calls;
  const bool is_uri = directory.find("://") != std::string::npos;
  calls.items.emplace_back(is_uri ? directory
                                  : (std::filesystem::current_path() / directory).native());
  return earlier;
}

NativeTrial as_native(const Trainable& trainable) {
  return [&trainable](Worker& worker) -> std::optional<Failure> {
    try {
      TrialContext context(worker);
      trainable(context);
    } catch (const TrialStopped&) {
      return std::nullopt;
    } catch (...) {
      return current_failure();
    }
    return std::nullopt;
  };
}

Results act_as_worker(const Trainable& trainable, const List& drivers_calls, std::size_t call) {
  if (call < drivers_calls.items.size()) {
    return Results(drivers_calls.items[call].as_string());
  }
  unsetenv(kEarlierCallsVariable);
  serve_trials([&](const wire::Setup& /*setup*/) {
    unblock_signals();
    return as_native(trainable);
  });
}

void translate_search(const Space& space, TuneOptions& options, ExperimentSpec& spec) {
  spec.search = {space,
                 options.searcher,
                 options.searcher_options,
                 options.points_to_evaluate,
                 options.warm_start,
                 options.constraints,
                 options.result_constraints};
  if (options.own_searcher) {
    spec.source = make_source(spec.search, std::move(options.own_searcher));
  }
  spec.repeat = options.repeat;
  spec.confirm = options.confirm;
  spec.seed = options.seed;
  spec.scheduler = options.scheduler;
  spec.stopper = options.stopper;
}

ExperimentSpec translate(const Space& space, TuneOptions& options) {
  ExperimentSpec spec = default_spec(Door::kCpp);
  translate_search(space, options, spec);
  Settings& settings = spec.settings;
  settings.objectives = options.objectives;
  settings.num_samples = options.num_samples;
  for (const auto& [key, threshold] : options.stop) {
    settings.stop.push_back({key, threshold});
  }
  settings.resources = options.resources;
  settings.max_concurrent = options.max_concurrent;
  settings.time_budget_s = options.time_budget_s;
  settings.cost_budget = options.cost_budget;
  settings.cost_key = options.cost_key;
  settings.trial_timeout_s = options.trial_timeout_s;
  settings.max_failures = options.max_failures;
  settings.fail_fast = options.fail_fast;
  settings.retention = {options.keep_checkpoints, options.keep_checkpoints_in_experiment,
                        options.checkpoint_ranking};
  spec.restore = options.restore;
  spec.directory = options.directory;
  if (options.resume) {
    spec.if_exists = IfExists::kResume;
  }
  if (options.retry_failed) {
    spec.resumption.errored = Resumption::Action::kResume;
  }
  if (options.isolation == Isolation::kProcesses) {
    spec.execution = Execution::kProcesses;
  }
  spec.stop_grace_s = options.stop_grace_s;
  spec.backend = options.backend;
  spec.num_cpus = options.num_cpus;
  spec.num_gpus = options.num_gpus;
  if (!options.custom_resources.empty()) {
    spec.custom_resources = options.custom_resources;
  }
  spec.supervisor = options.supervisor;
  spec.verbosity = std::max(options.verbosity, 0);
  for (const std::shared_ptr<TrialObserver>& observer : options.observers) {
    spec.observers.push_back(observer ? adapt_observer(observer)
                                      : throw InvalidArgument("observers holds a null pointer"));
  }
  return spec;
}

Results run_experiment(ExperimentSpec spec, const TuneOptions& options) {
  std::optional<SavedSignalMask> mask;
  std::optional<SignalForwarder> signals;
  if (options.stops_on_signals) {
    mask.emplace();
    signals.emplace();
  }
  Driver driver(std::move(spec));
  const std::stop_callback on_stop(options.interrupt, [&driver] { driver.interrupt(); });
  const RunSummary summary = driver.finish(signals ? signals->to(driver) : SignalSource());
  // The URI as it was given may hold credentials, which the place leaves out.
  return Results(driver.place().starts_with('/')
                     ? run_with_id(driver.place(), summary.run_id).store.native()
                     : options.directory);
}

}  // namespace

Results tune(const Trainable& trainable, const Space& space, TuneOptions options) {
  const std::string name = std::filesystem::path(own_program()).filename();
  const ProgramCall call = next_call(options.directory, name);
  if (!call.moved_to.empty()) {
    options.directory = call.moved_to;
  }
  const List earlier_calls = note_call(options.directory);
  if (const char* drivers_calls = std::getenv(kEarlierCallsVariable)) {
    return act_as_worker(trainable, parse_json(drivers_calls).as_list(),
                         earlier_calls.items.size());
  }
  ExperimentSpec spec = translate(space, options);
  spec.restart = own_arguments();
  spec.restart.front() = own_program();
  spec.call = call;
  spec.settings.trainable = name;
  spec.native_trial = as_native(trainable);
  spec.worker = {spec.restart, {{kEarlierCallsVariable, to_json(earlier_calls)}}};
  return run_experiment(std::move(spec), options);
}

}  // namespace tunewright
