#include "exec/local/attempt.h"

#include <fmt/format.h>

#include "exec/local/system_failures.h"
#include "os/signals.h"

namespace tunewright {
namespace {

// Shells, and programs that imitate them, exit with 128 plus the signal that ended them.
constexpr int kSignalCodeBase = 128;

}  // namespace

std::string describe(const wire::Exited& exit) {
  if (!exit.error.empty()) {
    return exit.error;
  }
  if (exit.signal != 0) {
    return fmt::format(
        "killed by {}{}", signal_name(exit.signal),
        is_kill_signal(exit.signal) ? " (out of memory, or a kill from outside)" : "");
  }
  return fmt::format("exited with code {}", exit.code);
}

bool is_interruption(const wire::Exited& exit) {
  const std::int64_t signal = exit.signal != 0 ? exit.signal : exit.code - kSignalCodeBase;
  return is_stop_signal(signal);
}

std::optional<Failure> Attempt::failure_after(const wire::Exited& exit) const {
  if (exit.is_refused) {
    return refused_start(exit.error);
  }
  // With a busy driver, the limit can pass after the trainable has finished.
  if (exit.timed_out_at && (!done || done->at >= *exit.timed_out_at)) {
    return Failure{.kind = Failure::Kind::kTimedOut,
                   .message = fmt::format("passed its time limit of {:g} s", *time_limit_s),
                   .details = logs.back().last_lines()};
  }
  std::optional<Failure> failure;
  if (done) {
    failure = done->failure;
  } else if (!is_stopped ||
             (exit.signal != 0 && !is_kill_signal(exit.signal) && !is_interruption(exit))) {
    failure = Failure{.kind = Failure::Kind::kCrashed, .message = describe(exit)};
  }
  if (failure && failure->details.empty()) {
    failure->details = logs.back().last_lines();
  }
  return failure;
}

}  // namespace tunewright
