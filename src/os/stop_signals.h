#pragma once

#include <csignal>
#include <initializer_list>

namespace tunewright {

// The signals that stop a run, resumably.
inline constexpr std::initializer_list<int> kStopSignals = {SIGINT, SIGTERM, SIGHUP, SIGUSR1};
inline constexpr int kCtrlC = SIGINT;

// Puts the calling thread's signal mask back when it is destroyed. Signals that were blocked
// meanwhile and are still pending are dropped, since they would otherwise end the process.
class SavedSignalMask {
 public:
  SavedSignalMask();
  ~SavedSignalMask();
  SavedSignalMask(const SavedSignalMask&) = delete;
  SavedSignalMask& operator=(const SavedSignalMask&) = delete;

 private:
  sigset_t mask_{};
};

}  // namespace tunewright
