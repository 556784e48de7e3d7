#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exec/protocol/protocol.h"
#include "os/descriptor.h"
#include "os/process.h"
#include "os/signal_watch.h"

namespace tunewright {

// Prepares this process, which must have one thread, to run users' programs one at a time.
class ProgramOwner {
 public:
  ProgramOwner();

 private:
  friend class ProgramProcess;
  SignalWatch signals_;
};

// A user's program, from its start until its whole process tree is gone. What it prints is copied
// to this process's own standard streams.
class ProgramProcess {
 public:
  // The descriptor from which the program reads the answers to its reports.
  static constexpr int kAnswerDescriptor = 3;
  // Takes 0 for standard output and 1 for standard error.
  using OnOutput = std::function<void(std::size_t stream, std::string_view bytes)>;

  // Throws Error if it cannot be started.
  ProgramProcess(const ProgramOwner& owner, std::vector<std::string> arguments,
                 std::vector<std::string> environment);
  ~ProgramProcess();
  ProgramProcess(const ProgramProcess&) = delete;
  ProgramProcess& operator=(const ProgramProcess&) = delete;

  // Waits once, for output or the end. Once `exit` is set, all output has been passed on.
  void wait(double timeout_s, const OnOutput& on_output);
  void answer(std::string_view line) const;
  void terminate() const;

  [[nodiscard]] const std::optional<wire::Exited>& exit() const { return exit_; }
  // Whether this process got SIGTERM, which it has passed on.
  [[nodiscard]] bool is_terminated() const { return is_terminated_; }
  [[nodiscard]] double wall_time_s() const;
  // The program's own peak while it runs. After its exit, the children that it waited for count
  // too.
  [[nodiscard]] double peak_rss_mb();

 private:
  bool copy_output(std::size_t stream, const OnOutput& on_output);
  void reap();

  const ProgramOwner& owner_;
  std::array<Descriptor, 2> outputs_;
  Descriptor answers_;
  ProcessId pid_ = 0;
  double started_at_ = 0;
  double ended_at_ = 0;
  double peak_kib_ = 0;
  std::optional<wire::Exited> exit_;
  bool is_terminated_ = false;
};

}  // namespace tunewright
