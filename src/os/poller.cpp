#include "os/poller.h"

#include <array>

namespace tunewright {

void Poller::unwatch_all() {
  watched_pollers_.clear();
  for (const auto& [descriptor, handler] : decltype(handlers_)(handlers_)) {
    if (!handler) {
      remove(descriptor);
    }
  }
}

bool Poller::dispatch(int descriptor) {
  if (std::array<char, 512> ignored; descriptor == wake_.get()) {
    read_some(descriptor, ignored);
  }
  const auto found = handlers_.find(descriptor);
  if (found == handlers_.end() || !found->second) {
    return found != handlers_.end();
  }
  // A copy, since the handler may remove itself.
  const std::function<void()> handler = found->second;
  handler();
  return false;
}

}  // namespace tunewright
