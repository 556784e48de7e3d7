#include "os/stop_signals.h"

#include <pthread.h>

namespace tunewright {

SavedSignalMask::SavedSignalMask() { pthread_sigmask(SIG_BLOCK, nullptr, &mask_); }

SavedSignalMask::~SavedSignalMask() {
  sigset_t pending;
  sigpending(&pending);
  for (int number = 1; number < NSIG; ++number) {
    if (sigismember(&pending, number) == 1 && sigismember(&mask_, number) == 0) {
      // Setting a signal to be ignored drops it, for whichever thread it is pending.
      struct sigaction ignore{};
      struct sigaction previous{};
      ignore.sa_handler = SIG_IGN;
      sigaction(number, &ignore, &previous);
      sigaction(number, &previous, nullptr);
    }
  }
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

}  // namespace tunewright
