#include "os/signal_watch.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <tuple>

#include "os/signals.h"

namespace tunewright {

SignalWatch::SignalWatch(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : signals) {
    // A signal that nohup or a shell's & has set to be ignored stays ignored.
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
      sigaddset(&set, number);
    }
  }
  descriptor_ = opened(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "watch signals");
  sigaddset(&set, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

int SignalWatch::take() const {
  signalfd_siginfo notice{};
  return read(descriptor_.get(), &notice, sizeof notice) > 0 ? static_cast<int>(notice.ssi_signo)
                                                             : 0;
}

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  unblock_signals();
  std::raise(signal);
  _exit(1);
}

ChildExitWatch::ChildExitWatch() {
  // An inherited SIG_IGN would have the kernel reap children before their status is read.
  struct sigaction action{};
  if (sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
    std::signal(SIGCHLD, SIG_DFL);
  }
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  descriptor_ = opened(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch child processes");
}

void ChildExitWatch::clear() const {
  signalfd_siginfo notice{};
  std::ignore = read(descriptor_.get(), &notice, sizeof notice);
}

}  // namespace tunewright
