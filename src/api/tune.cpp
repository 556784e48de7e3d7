#include "tunewright/tune.h"

#include <fmt/core.h>

#include <filesystem>
#include <mutex>

#include "api/assembly.h"
#include "base/json.h"
#include "engine/definition.h"
#include "exec/local/thread_executor.h"
#include "os/signals.h"
#include "os/spawn.h"

namespace tunewright {
namespace {

// Marks the program that is to serve trials. It lists the directories of the calls before that one.
constexpr const char* kEarlierCallsVariable = "TUNEWRIGHT_EARLIER_CALLS";

// Notes this call, and gives the directories of those before it.
List note_call(const std::string& directory) {
  static std::mutex mutex;
  static List calls;
  const std::scoped_lock lock(mutex);
  List earlier = calls;
  calls.items.emplace_back(std::filesystem::absolute(directory.empty() ? "." : directory).native());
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

std::unique_ptr<Executor> executor_for(const Trainable& trainable, const TuneOptions& options,
                                       const List& earlier_calls) {
  LocalOptions local = local_options(options);
  if (options.isolation == Isolation::kThreads) {
    if (options.trial_timeout_s) {
      throw InvalidArgument(
          "a thread cannot be ended, so trial_timeout_s needs Isolation::kProcesses");
    }
    return make_thread_executor(local.worker, as_native(trainable));
  }
  local.arguments = own_arguments();
  local.arguments.front() = own_program();
  local.environment = own_environment();
  local.environment[kEarlierCallsVariable] = to_json(earlier_calls);
  return make_local_executor(std::move(local));
}

}  // namespace

Results tune(const Trainable& trainable, const Space& space, TuneOptions options) {
  const List earlier_calls = note_call(options.directory);
  if (const char* drivers_calls = std::getenv(kEarlierCallsVariable)) {
    return act_as_worker(trainable, parse_json(drivers_calls).as_list(),
                         earlier_calls.items.size());
  }
  const std::filesystem::path program = own_program();
  options.resume |= std::getenv(kResumeVariable) != nullptr;
  RunOptions parts = assemble(program.filename(), space, options);
  std::vector<std::string> arguments = own_arguments();
  arguments.front() = program;
  parts.definition.set("door", "c++");
  parts.definition.set("restart", describe_restart(arguments));
  parts.executor = executor_for(trainable, options, earlier_calls);
  parts.observers = {standard_progress(parts, options.verbosity, parts.directory)};
  const std::string directory = parts.directory;
  {
    Run run(std::move(parts));
    const std::stop_callback on_stop(options.interrupt, [&run] { run.interrupt(); });
    run.finish();
  }
  return Results(directory);
}

}  // namespace tunewright
