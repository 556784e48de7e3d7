#pragma once

#include "driver/driver.h"
#include "os/signal_watch.h"
#include "os/stop_signals.h"

namespace tunewright {

// How the native doors forward signals. Make it before the driver, whose threads must inherit the
// blocked signals.
class SignalForwarder {
 public:
  // The source refers to this object and to the driver.
  [[nodiscard]] SignalSource to(Driver& driver) const {
    return {watch_.descriptor(), [this, &driver] {
              while (const int signal = watch_.take()) {
                driver.on_signal(signal);
              }
            }};
  }

 private:
  SignalWatch watch_{kStopSignals};
};

}  // namespace tunewright
