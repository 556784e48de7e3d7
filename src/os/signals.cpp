#include "os/signals.h"

#include <fmt/format.h>

#include <array>
#include <csignal>
#include <initializer_list>
#include <string_view>
#include <utility>

namespace tunewright {

void block_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
    sigdelset(&signals, fault);
  }
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
}

void unblock_signals() {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

std::string signal_name(std::int64_t number) {
  static constexpr auto kNames =
      std::to_array<std::pair<int, std::string_view>>({{SIGHUP, "SIGHUP"},
                                                       {SIGINT, "SIGINT"},
                                                       {SIGQUIT, "SIGQUIT"},
                                                       {SIGILL, "SIGILL"},
                                                       {SIGTRAP, "SIGTRAP"},
                                                       {SIGABRT, "SIGABRT"},
                                                       {SIGBUS, "SIGBUS"},
                                                       {SIGFPE, "SIGFPE"},
                                                       {SIGKILL, "SIGKILL"},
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

bool is_stop_signal(std::int64_t number) { return number == SIGTERM || number == SIGINT; }

bool is_kill_signal(std::int64_t number) { return number == SIGKILL; }

}  // namespace tunewright
