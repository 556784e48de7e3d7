#pragma once

#include <array>

namespace tunewright {

// Waits that need no Poller, and so no descriptor of their own. A signal handler interrupts them.

// Which of the descriptors can be read or have ended. Negative numbers are ignored.
std::array<bool, 3> wait_until_readable(const std::array<int, 3>& descriptors, double timeout_s);
void wait_until_writable(int descriptor, double timeout_s);

}  // namespace tunewright
