#include "exec/worker/native_worker.h"

#include <cstdio>

#include "exec/worker/worker_program.h"
#include "os/process.h"
#include "os/signals.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

std::optional<Failure> run_with_logs(const NativeTrial& run, Worker& worker) {
  try {
    worker.redirect_output();
  } catch (const Error&) {
    return current_failure();
  }
  return run(worker);
}

void run_assigned_trials(const std::function<NativeTrial(const wire::Setup&)>& prepare) {
  WorkerProgram program;
  block_signals();
  if (program.setup().is_server) {
    if (!program.serve_forks(&fork_process)) {
      return;
    }
    program.supervise();
  }
  const NativeTrial run = prepare(program.setup());
  for (Worker worker(program); worker.await_trial();) {
    worker.finish(run_with_logs(run, worker), true);
  }
}

}  // namespace

void serve_trials(const std::function<NativeTrial(const wire::Setup&)>& prepare) {
  int code = 0;
  try {
    run_assigned_trials(prepare);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    code = 1;
  }
  // Destructors of static objects would run once for every fork.
  std::fflush(nullptr);
  exit_at_once(code);
}

Failure current_failure() {
  try {
    throw;
  } catch (const StorageError& error) {
    return {.kind = Failure::Kind::kStorage, .message = error.what()};
  } catch (const std::exception& error) {
    return {.message = error.what()};
  } catch (...) {
    return {.message = "it threw something other than a std::exception"};
  }
}

}  // namespace tunewright
