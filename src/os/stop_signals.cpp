#include "os/stop_signals.h"

#include <pthread.h>

#include <ctime>

namespace tunewright {

SavedSignalMask::SavedSignalMask() { pthread_sigmask(SIG_BLOCK, nullptr, &mask_); }

SavedSignalMask::~SavedSignalMask() {
  sigset_t added;
  pthread_sigmask(SIG_BLOCK, nullptr, &added);
  for (int number = 1; number < NSIG; ++number) {
    if (sigismember(&mask_, number) == 1) {
      sigdelset(&added, number);
    }
  }
  const timespec no_wait{};
  while (sigtimedwait(&added, nullptr, &no_wait) > 0) {
  }
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

}  // namespace tunewright
