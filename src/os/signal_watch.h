#pragma once

#include <csignal>
#include <initializer_list>
#include <memory>

#include "os/descriptor.h"

namespace tunewright {

// Turns signals into a readable descriptor. Linux keeps them blocked in the calling thread, and in
// those that it starts later. The portable layer installs handlers, until this is destroyed.
class SignalQueue {
 public:
  explicit SignalQueue(const sigset_t& signals);

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  // The next signal that has come, or 0.
  [[nodiscard]] int take() const;

 private:
  Descriptor descriptor_;
  std::shared_ptr<void> handlers_;
};

// For programs, not for the library. It leaves out the signals that are set to be ignored, and
// blocks SIGPIPE.
class SignalWatch : public SignalQueue {
 public:
  explicit SignalWatch(std::initializer_list<int> signals);
};

// Ends the process as the signal's default action does.
[[noreturn]] void die_of(int signal);

// A descriptor that is readable when a child has exited. It blocks all other signals.
class ChildExitWatch : public SignalQueue {
 public:
  ChildExitWatch();

  // Call before reaping, so that a later exit makes the descriptor readable again.
  void clear() const;
};

}  // namespace tunewright
