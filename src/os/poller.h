#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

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
  void watch(int descriptor) { add(descriptor, nullptr); }
  // Ends the wait whenever a wait of `other`, which must outlive the watch, would return at once.
  void watch(const Poller& other);
  void wake();
  void unwatch_all();

  // Waits once. True if wake, something watched or a signal ended the wait.
  bool wait(double timeout_s);

 private:
  // Calls the handler of a descriptor that is ready. True if it is only watched.
  bool dispatch(int descriptor);

  Descriptor wake_;
  // The epoll instance on Linux; in the portable layer, the pipe's end to which wake writes.
  Descriptor control_;
  std::unordered_map<int, std::function<void()>> handlers_;
  // Only the portable layer needs these two.
  std::unordered_set<int> writers_;
  std::vector<const Poller*> watched_pollers_;
};

}  // namespace tunewright
