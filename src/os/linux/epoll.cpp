#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <span>

#include "os/clock.h"
#include "os/poller.h"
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
    : wake_(opened(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd")),
      control_(opened(epoll_create1(EPOLL_CLOEXEC), "create an epoll instance")) {
  watch(wake_.get());
}

void Poller::add(int descriptor, std::function<void()> handler) {
  control(control_, EPOLL_CTL_ADD, descriptor, EPOLLIN);
  handlers_[descriptor] = std::move(handler);
}

void Poller::want_write(int descriptor, bool wanted) {
  control(control_, EPOLL_CTL_MOD, descriptor, wanted ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

void Poller::remove(int descriptor) {
  epoll_ctl(control_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
  handlers_.erase(descriptor);
}

void Poller::watch(const Poller& other) { watch(other.control_.get()); }

void Poller::wake() { eventfd_write(wake_.get(), 1); }

bool Poller::wait(double timeout_s) {
  std::array<epoll_event, 256> ready;
  const int count = epoll_wait(control_.get(), ready.data(), static_cast<int>(ready.size()),
                               to_milliseconds(timeout_s));
  if (count < 0) {
    return true;
  }
  bool is_woken = false;
  for (const epoll_event& event : std::span(ready.data(), static_cast<std::size_t>(count))) {
    is_woken |= dispatch(event.data.fd);
  }
  return is_woken;
}

}  // namespace tunewright
