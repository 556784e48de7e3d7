#include "os/wait.h"

#include <poll.h>

#include <algorithm>

#include "os/clock.h"

namespace tunewright {

std::array<bool, 3> wait_until_readable(const std::array<int, 3>& descriptors, double timeout_s) {
  std::array<pollfd, 3> sources{};
  std::ranges::transform(descriptors, sources.begin(),
                         [](int descriptor) { return pollfd{.fd = descriptor, .events = POLLIN}; });
  poll(sources.data(), sources.size(), to_milliseconds(timeout_s));
  return {sources[0].revents != 0, sources[1].revents != 0, sources[2].revents != 0};
}

void wait_until_writable(int descriptor, double timeout_s) {
  pollfd writable{.fd = descriptor, .events = POLLOUT};
  poll(&writable, 1, to_milliseconds(timeout_s));
}

}  // namespace tunewright
