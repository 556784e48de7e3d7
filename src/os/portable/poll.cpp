#include <poll.h>

#include <tuple>

#include "os/clock.h"
#include "os/poller.h"

namespace tunewright {

Poller::Poller() {
  std::tie(wake_, control_) = make_pipe();
  make_nonblocking(wake_);
  make_nonblocking(control_);
  watch(wake_.get());
}

void Poller::add(int descriptor, std::function<void()> handler) {
  handlers_[descriptor] = std::move(handler);
}

void Poller::want_write(int descriptor, bool wanted) {
  if (wanted) {
    writers_.insert(descriptor);
  } else {
    writers_.erase(descriptor);
  }
}

void Poller::remove(int descriptor) {
  handlers_.erase(descriptor);
  writers_.erase(descriptor);
}

void Poller::watch(const Poller& other) { watched_pollers_.push_back(&other); }

void Poller::wake() { std::ignore = write_all(control_, "w"); }

bool Poller::wait(double timeout_s) {
  std::vector<pollfd> entries;
  const auto add_entries_of = [&entries](const Poller& poller) {
    for (const auto& [descriptor, handler] : poller.handlers_) {
      const int events = POLLIN | (poller.writers_.contains(descriptor) ? POLLOUT : 0);
      entries.push_back({descriptor, static_cast<short>(events), 0});
    }
  };
  add_entries_of(*this);
  const std::size_t own = entries.size();
  for (const Poller* other : watched_pollers_) {
    add_entries_of(*other);
  }
  if (poll(entries.data(), entries.size(), to_milliseconds(timeout_s)) < 0) {
    return true;
  }
  bool is_woken = false;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (entries[index].revents != 0) {
      is_woken |= index >= own || dispatch(entries[index].fd);
    }
  }
  return is_woken;
}

}  // namespace tunewright
