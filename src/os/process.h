#pragma once

#include <optional>

#include "os/descriptor.h"

namespace tunewright {

using ProcessId = int;

ProcessId own_process_id();
// As fork: 0 in the child, the child's id in the parent, and -1 with errno set on failure.
ProcessId fork_process();
// Runs no destructors or exit handlers, and flushes no streams.
[[noreturn]] void exit_at_once(int code);

// SIGTERM.
void terminate_process(ProcessId process);
void terminate_process_group(ProcessId leader);
// SIGKILL.
void kill_process(ProcessId process);

// The most memory that a running process has had resident. The portable layer knows only what it
// has now.
double peak_resident_kib(ProcessId process);

// Tells when a process that need not be a child has exited.
class ExitWatch {
 public:
  explicit ExitWatch(ProcessId process);

  // Readable once it has exited. Negative where the kernel cannot tell, and the caller must poll.
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  [[nodiscard]] bool has_exited(bool is_readable) const;

 private:
  ProcessId process_;
  Descriptor descriptor_;
};

}  // namespace tunewright
