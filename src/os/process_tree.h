#pragma once

#include <optional>
#include <vector>

#include "os/process.h"

namespace tunewright {

// Leaves the parent's session, so that its terminal's signals do not reach this process.
void start_own_session();
// Prepares for kill_descendants. On Linux this process becomes the parent of every descendant whose
// own parent exits. Throws Error.
void take_charge_of_descendants();
// Whether kill_descendants also ends those that have left the child's process group.
bool reaches_daemons();
// Names the child, the leader of a process group, that this process has just started. The portable
// layer knows descendants only by that group, and has it killed if this process dies.
void track_child(ProcessId leader);
// For a fresh fork of `parent`: makes it the leader of a process group, to be killed when the
// parent dies. False if the parent has died already.
[[nodiscard]] bool tie_to_parent(ProcessId parent);
// This process gets SIGTERM when its parent dies, also after it has run another program.
void terminate_when_parent_dies();

struct ChildExit {
  int code = 0;
  int signal = 0;
  double peak_resident_kib = 0;  // the largest of the child and the children that it waited for
};
// Reaps the children that have exited, adopted ones too, and stops at `awaited`. Does not wait.
std::optional<ChildExit> reap_until(ProcessId awaited);

// Kills and reaps all descendants, except those that this process may not signal. It must have one
// thread and have called take_charge_of_descendants.
void kill_descendants();

struct Descendant {
  ProcessId id = 0;
  double anonymous_bytes = 0;  // resident, and not backed by a file
};
// For each root, the processes below it. This reads about every process of the machine.
std::vector<std::vector<Descendant>> list_descendants(const std::vector<ProcessId>& roots);
// SIGSTOP, or SIGCONT.
void set_suspended(ProcessId process, bool is_suspended);

}  // namespace tunewright
