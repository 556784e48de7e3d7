#include "exec/local/attempt.h"

#include <fmt/format.h>

#include <array>
#include <csignal>
#include <utility>

namespace tunewright {
namespace {

// What shells, and programs that imitate them, add to the signal that ends them.
constexpr int kSignalCodeBase = 128;

std::string signal_name(std::int64_t number) {
  static constexpr auto kNames = std::to_array<std::pair<int, std::string_view>>(
      {{SIGHUP, "SIGHUP"},
       {SIGINT, "SIGINT"},
       {SIGQUIT, "SIGQUIT"},
       {SIGILL, "SIGILL"},
       {SIGTRAP, "SIGTRAP"},
       {SIGABRT, "SIGABRT"},
       {SIGBUS, "SIGBUS"},
       {SIGFPE, "SIGFPE"},
       {SIGKILL, "SIGKILL (out of memory, or a kill from outside)"},
       {SIGUSR1, "SIGUSR1"},
       {SIGSEGV, "SIGSEGV"},
       {SIGUSR2, "SIGUSR2"},
       {SIGPIPE, "SIGPIPE"},
       {SIGALRM, "SIGALRM"},
       {SIGTERM, "SIGTERM"},
       {SIGXCPU, "SIGXCPU"},
       {SIGXFSZ, "SIGXFSZ"}});
  for (const auto& [known, name] : kNames) {
    if (known == number) {
      return std::string(name);
    }
  }
  return fmt::format("signal {}", number);
}

}  // namespace

std::string describe(const wire::Exited& exit) {
  if (!exit.error.empty()) {
    return exit.error;
  }
  if (exit.signal != 0) {
    return "killed by " + signal_name(exit.signal);
  }
  return fmt::format("exited with code {}", exit.code);
}

bool is_interruption(const wire::Exited& exit) {
  const std::int64_t signal = exit.signal != 0 ? exit.signal : exit.code - kSignalCodeBase;
  return signal == SIGTERM || signal == SIGINT;
}

std::optional<Failure> Attempt::judge(const wire::Exited& exit) const {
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
             (exit.signal != 0 && exit.signal != SIGKILL && !is_interruption(exit))) {
    failure = Failure{.kind = Failure::Kind::kCrashed, .message = describe(exit)};
  }
  if (failure && failure->details.empty()) {
    failure->details = logs.back().last_lines();
  }
  return failure;
}

}  // namespace tunewright
