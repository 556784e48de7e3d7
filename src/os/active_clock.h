#pragma once

#include <memory>

namespace tunewright {

// A process that means to look at the clock this often, and finds a gap longer than
// kSuspensionSeconds, was suspended meanwhile: by Ctrl-Z, SIGSTOP, a frozen container or a batch
// system.
inline constexpr double kSuspensionCheckSeconds = 0.25;
inline constexpr double kSuspensionSeconds = 1;

// Seconds on a clock that stands still while this process is suspended. A thread of its own tells a
// suspension from a busy caller. If the system refuses that thread, suspended time counts.
class ActiveClock {
 public:
  ActiveClock();
  ~ActiveClock();

  [[nodiscard]] double now() const;

 private:
  class Watcher;
  std::unique_ptr<Watcher> watcher_;
};

}  // namespace tunewright
