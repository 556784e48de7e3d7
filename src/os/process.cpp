#include "os/process.h"

#include <unistd.h>

#include <csignal>
#include <type_traits>

namespace tunewright {
namespace {

// To kill, a failed fork's -1 and the group of process 1 mean every process, and 0 the caller's
// whole group. None of these is a child.
void signal_child(ProcessId child, int signal, bool with_group) {
  if (child > 1) {
    kill(with_group ? -child : child, signal);
  }
}

}  // namespace

static_assert(std::is_same_v<ProcessId, pid_t>);

ProcessId own_process_id() { return getpid(); }

ProcessId fork_process() { return fork(); }

void exit_at_once(int code) { _exit(code); }

void terminate_process(ProcessId process) { signal_child(process, SIGTERM, false); }

void terminate_process_group(ProcessId leader) { signal_child(leader, SIGTERM, true); }

void kill_process(ProcessId process) { signal_child(process, SIGKILL, false); }

bool ExitWatch::has_exited(bool is_readable) const {
  return descriptor_ ? is_readable : kill(process_, 0) != 0;
}

}  // namespace tunewright
