#include "os/active_clock.h"

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <stop_token>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

#include "os/clock.h"
#include "os/process.h"

namespace tunewright {

class ActiveClock::Watcher {
 public:
  [[nodiscard]] bool is_in_fork() const { return own_process_id() != owner_; }

  double now() {
    const std::scoped_lock lock(mutex_);
    return advance();
  }

 private:
  double advance() {
    const double time = monotonic_seconds();
    if (const double gap = time - std::exchange(checked_at_, time); gap > kSuspensionSeconds) {
      suspended_s_ += gap - kSuspensionCheckSeconds;
    }
    return time - suspended_s_;
  }

  void watch(const std::stop_token& stop) {
    for (std::unique_lock lock(mutex_); !stop.stop_requested(); advance()) {
      stopped_.wait_for(lock, stop, std::chrono::duration<double>(kSuspensionCheckSeconds),
                        [] { return false; });
    }
  }

  ProcessId owner_ = own_process_id();
  std::mutex mutex_;
  std::condition_variable_any stopped_;
  double checked_at_ = monotonic_seconds();
  double suspended_s_ = 0;
  std::jthread thread_{[this](const std::stop_token& stop) { watch(stop); }};
};

ActiveClock::ActiveClock() {
  // The thread inherits this mask, so that signals keep going to the caller's threads.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  try {
    watcher_ = std::make_unique<Watcher>();
  } catch (const std::system_error&) {
    watcher_ = nullptr;
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

ActiveClock::~ActiveClock() {
  // A fork does not have the thread, and would wait for it for ever.
  if (watcher_ && watcher_->is_in_fork()) {
    std::ignore = watcher_.release();
  }
}

double ActiveClock::now() const { return watcher_ ? watcher_->now() : monotonic_seconds(); }

}  // namespace tunewright
