#pragma once

#include <csignal>
#include <initializer_list>

#include "os/descriptor.h"

namespace tunewright {

// For programs, not for the library: turns signals into a readable descriptor. They stay blocked in
// the calling thread and in those that it starts later, and so does SIGPIPE.
class SignalWatch {
 public:
  explicit SignalWatch(std::initializer_list<int> signals);

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  // The next signal that has come, or 0.
  [[nodiscard]] int take() const;

 private:
  Descriptor descriptor_;
};

// Ends the process as the signal's default action does.
[[noreturn]] void die_of(int signal);

// A descriptor that is readable when a child has exited. The caller must have blocked all signals.
class ChildExitWatch {
 public:
  ChildExitWatch();

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  // Call before reaping, so that a later exit makes the descriptor readable again.
  void clear() const;

 private:
  Descriptor descriptor_;
};

}  // namespace tunewright
