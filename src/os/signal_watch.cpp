#include "os/signal_watch.h"

#include <unistd.h>

#include <tuple>

#include "os/signals.h"

namespace tunewright {
namespace {

bool is_ignored(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

// A signal that nohup or a shell's & has set to be ignored stays ignored.
sigset_t without_ignored(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : signals) {
    if (!is_ignored(number)) {
      sigaddset(&set, number);
    }
  }
  return set;
}

sigset_t prepare_for_child_exits() {
  block_signals();
  // An inherited SIG_IGN would have the kernel reap children before their status is read.
  if (is_ignored(SIGCHLD)) {
    std::signal(SIGCHLD, SIG_DFL);
  }
  return without_ignored({SIGCHLD});
}

}  // namespace

SignalWatch::SignalWatch(std::initializer_list<int> signals)
    : SignalQueue(without_ignored(signals)) {
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
}

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  unblock_signals();
  std::raise(signal);
  _exit(1);
}

ChildExitWatch::ChildExitWatch() : SignalQueue(prepare_for_child_exits()) {}

void ChildExitWatch::clear() const { std::ignore = take(); }

}  // namespace tunewright
