#pragma once

#include <functional>
#include <unordered_map>

#include "os/descriptor.h"

namespace tunewright {

// Waits on descriptors and calls their handlers. A handler may add and remove descriptors, its own
// too, and must tolerate spurious calls.
class Poller {
 public:
  Poller();

  void add(int descriptor, std::function<void()> handler);
  void want_write(int descriptor, bool wanted);
  void remove(int descriptor);

  // A watched descriptor has no handler, and only ends the wait. Any thread may call wake.
  void watch(int descriptor);
  void wake();
  void unwatch_all();

  // Readable whenever a wait would return at once.
  [[nodiscard]] int descriptor() const { return epoll_.get(); }
  // Waits once. True if wake, a watched descriptor or a signal ended the wait.
  bool wait(double timeout_s);

 private:
  Descriptor epoll_;
  Descriptor wake_;
  std::unordered_map<int, std::function<void()>> handlers_;
};

}  // namespace tunewright
