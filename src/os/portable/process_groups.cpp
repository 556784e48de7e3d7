#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "os/layer.h"
#include "os/process_tree.h"
#include "os/spawn.h"

namespace tunewright {
namespace {

// Each line of its input names the group that is running, or none. The input ends when the process
// that writes it has died.
constexpr const char* kGuardScript =
    "while read -r line; do group=$line; done; [ -z \"$group\" ] || kill -KILL \"-$group\"";

struct TrackedGroup {
  Descriptor guard;
  ProcessId leader = 0;
};

TrackedGroup& tracked_group() {
  static TrackedGroup group;
  return group;
}

}  // namespace

void take_charge_of_descendants() {
  if (tracked_group().guard) {
    return;
  }
  auto [ours, theirs] = make_socket_pair();
  spawn({.arguments = {"/bin/sh", "-c", kGuardScript},
         .environment = std::vector<std::string>(),
         .descriptors = {theirs.get(), -1, -1}});
  tracked_group() = {.guard = std::move(ours)};
}

bool reaches_daemons() { return false; }

void track_child(ProcessId leader) {
  setpgid(leader, leader);  // a fork may not have got that far
  tracked_group().leader = leader;
  write_some(tracked_group().guard.get(), fmt::format("{}\n", leader));
}

bool tie_to_parent(ProcessId parent) {
  setpgid(0, 0);
  tracked_group() = {};  // the parent's guard must not wait for this process too
  return getppid() == parent;
}

// A child does the watching, since this process is about to become another program.
void terminate_when_parent_dies() {
  constexpr useconds_t kPause = 250000;
  const pid_t parent = getppid();
  const pid_t self = getpid();
  if (fork() != 0) {
    return;
  }
  close_descriptors_above(-1);
  while (getppid() == self && kill(parent, 0) == 0) {
    usleep(kPause);
  }
  if (getppid() == self) {
    terminate_process(self);
  }
  _exit(0);
}

void kill_descendants() {
  if (const ProcessId leader = std::exchange(tracked_group().leader, 0); leader > 1) {
    kill(-leader, SIGKILL);
    waitpid(leader, nullptr, 0);
    write_some(tracked_group().guard.get(), "\n");
  }
}

int layer::all_children_flag() { return 0; }

}  // namespace tunewright
