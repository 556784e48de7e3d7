#pragma once

namespace tunewright {

// Seconds on the clock that all processes of a machine share.
double monotonic_seconds();
// A timeout for poll or epoll_wait: rounded up, never negative and never overflowing.
int to_milliseconds(double seconds);

}  // namespace tunewright
