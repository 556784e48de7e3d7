#include "os/clock.h"

#include <algorithm>
#include <cmath>
#include <ctime>

namespace tunewright {

double monotonic_seconds() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) * 1e-9);
}

int to_milliseconds(double seconds) {
  constexpr double kLongest = 1e9;
  return seconds > 0 ? static_cast<int>(std::min(std::ceil(seconds * 1000), kLongest)) : 0;
}

}  // namespace tunewright
