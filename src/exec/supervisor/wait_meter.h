#pragma once

#include <memory>

#include "os/descriptor.h"

namespace tunewright {

// Adds up a worker's long waits for its driver, which is suspended or busy. The worker writes it
// and the supervisor reads it, through shared memory, so that these waits use up no time limit.
//
// Short waits are part of the cost of reporting. They count, so that a trial that does nothing but
// report still reaches its limit on time.
class WaitMeter {
 public:
  static constexpr double kLongWaitSeconds = 0.25;

  // Marks a wait for as long as it lives.
  class Wait {
   public:
    explicit Wait(const WaitMeter& meter);
    ~Wait() { meter_.end_wait(); }
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;

   private:
    const WaitMeter& meter_;
  };

  // All meters made from one memory file are the same. A fork shares its parent's.
  explicit WaitMeter(const Descriptor& memory_file);

  // Does nothing unless a wait has begun.
  void end_wait() const;
  // Includes the current wait, if that is long already.
  [[nodiscard]] double total_seconds(double now) const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace tunewright
