#include "os/poller.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <span>

#include "os/clock.h"
#include "os/system_error.h"

namespace tunewright {
namespace {

void control(const Descriptor& epoll, int operation, int descriptor, std::uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = descriptor}};
  if (epoll_ctl(epoll.get(), operation, descriptor, &event) != 0 && errno != EEXIST) {
    throw_system_error("wait on a file descriptor");
  }
}

}  // namespace

Poller::Poller()
    : epoll_(opened(epoll_create1(EPOLL_CLOEXEC), "create an epoll instance")),
      wake_(opened(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd")) {
  watch(wake_.get());
}

void Poller::add(int descriptor, std::function<void()> handler) {
  control(epoll_, EPOLL_CTL_ADD, descriptor, EPOLLIN);
  handlers_[descriptor] = std::move(handler);
}

void Poller::want_write(int descriptor, bool wanted) {
  control(epoll_, EPOLL_CTL_MOD, descriptor, wanted ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

void Poller::remove(int descriptor) {
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
  handlers_.erase(descriptor);
}

void Poller::watch(int descriptor) { add(descriptor, nullptr); }

void Poller::wake() { eventfd_write(wake_.get(), 1); }

void Poller::unwatch_all() {
  for (const auto& [descriptor, handler] : decltype(handlers_)(handlers_)) {
    if (!handler) {
      remove(descriptor);
    }
  }
}

bool Poller::wait(double timeout_s) {
  std::array<epoll_event, 256> ready;
  const int count = epoll_wait(epoll_.get(), ready.data(), static_cast<int>(ready.size()),
                               to_milliseconds(timeout_s));
  if (count < 0) {
    return true;
  }
  bool is_woken = false;
  for (const epoll_event& event : std::span(ready.data(), static_cast<std::size_t>(count))) {
    const int descriptor = event.data.fd;
    if (eventfd_t ignored = 0; descriptor == wake_.get()) {
      eventfd_read(descriptor, &ignored);
    }
    if (const auto found = handlers_.find(descriptor); found != handlers_.end()) {
      // A copy, since the handler may remove itself.
      const std::function<void()> handler = found->second;
      handler ? handler() : void(is_woken = true);
    }
  }
  return is_woken;
}

}  // namespace tunewright
