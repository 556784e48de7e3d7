#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <tuple>
#include <vector>

#include "os/signal_watch.h"

namespace tunewright {
namespace {

// For each signal, the pipe to which its handler writes.
std::array<std::atomic<int>, NSIG> signal_pipes;

void write_to_signal_pipe(int signal) {
  const int error = errno;
  const auto number = static_cast<char>(signal);
  std::ignore = write(signal_pipes[signal], &number, 1);
  errno = error;
}

class SignalHandlers {
 public:
  SignalHandlers(const sigset_t& signals, Descriptor pipe) : pipe_(std::move(pipe)) {
    struct sigaction action{};
    action.sa_handler = write_to_signal_pipe;
    action.sa_flags = SA_RESTART;
    for (int number = 1; number < NSIG; ++number) {
      if (sigismember(&signals, number) == 1) {
        Replaced& replaced = replaced_.emplace_back();
        replaced.signal = number;
        replaced.pipe = signal_pipes[number].exchange(pipe_.get());
        sigaction(number, &action, &replaced.action);
      }
    }
    pthread_sigmask(SIG_UNBLOCK, &signals, &previous_mask_);
  }
  ~SignalHandlers() {
    pthread_sigmask(SIG_BLOCK, &previous_mask_, nullptr);
    for (const Replaced& replaced : replaced_) {
      sigaction(replaced.signal, &replaced.action, nullptr);
      signal_pipes[replaced.signal] = replaced.pipe;
    }
  }
  SignalHandlers(const SignalHandlers&) = delete;
  SignalHandlers& operator=(const SignalHandlers&) = delete;

 private:
  struct Replaced {
    int signal = 0;
    int pipe = -1;
    struct sigaction action{};
  };

  Descriptor pipe_;
  std::vector<Replaced> replaced_;
  sigset_t previous_mask_{};
};

}  // namespace

SignalQueue::SignalQueue(const sigset_t& signals) {
  auto [reader, writer] = make_pipe();
  make_nonblocking(reader);
  make_nonblocking(writer);
  descriptor_ = std::move(reader);
  handlers_ = std::make_shared<SignalHandlers>(signals, std::move(writer));
}

int SignalQueue::take() const {
  char number = 0;
  return read(descriptor_.get(), &number, 1) > 0 ? number : 0;
}

}  // namespace tunewright
