#include <sys/signalfd.h>
#include <unistd.h>

#include "os/signal_watch.h"

namespace tunewright {

SignalQueue::SignalQueue(const sigset_t& signals)
    : descriptor_(opened(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch signals")) {
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

int SignalQueue::take() const {
  signalfd_siginfo notice{};
  return read(descriptor_.get(), &notice, sizeof notice) > 0 ? static_cast<int>(notice.ssi_signo)
                                                             : 0;
}

}  // namespace tunewright
