#include "exec/supervisor/wait_meter.h"

#include <atomic>

#include "os/clock.h"
#include "os/memory_file.h"

namespace tunewright {
namespace {

double length_if_long(double began_at, double now) {
  return began_at > 0 && now - began_at >= WaitMeter::kLongWaitSeconds ? now - began_at : 0;
}

}  // namespace

// A new file's zero bytes are the initial state.
struct WaitMeter::Shared {
  static_assert(std::atomic<double>::is_always_lock_free);
  std::atomic<double> began_at;  // of the current wait, or 0
  std::atomic<double> earlier_s;
};

WaitMeter::WaitMeter(const Descriptor& memory_file)
    : shared_(std::static_pointer_cast<Shared>(map_shared(memory_file, sizeof(Shared)))) {}

WaitMeter::Wait::Wait(const WaitMeter& meter) : meter_(meter) {
  meter_.shared_->began_at = monotonic_seconds();
}

// In this order, and the opposite one in total_seconds, a reader may count a wait twice for a
// moment but never misses it.
void WaitMeter::end_wait() const {
  shared_->earlier_s += length_if_long(shared_->began_at, monotonic_seconds());
  shared_->began_at = 0;
}

double WaitMeter::total_seconds(double now) const {
  const double current = length_if_long(shared_->began_at, now);
  return shared_->earlier_s + current;
}

}  // namespace tunewright
