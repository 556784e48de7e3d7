#include "os/process_tree.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "os/open_file.h"
#include "os/procfs.h"
#include "os/system_error.h"

namespace tunewright {
namespace {

// For kernels built without the `children` file.
std::vector<pid_t> scan_for_children() {
  std::vector<pid_t> children = list_numbered_entries("/proc");
  std::erase_if(children, [](pid_t pid) {
    return read_labelled_number(fmt::format("/proc/{}/status", pid), "PPid:") != getpid();
  });
  return children;
}

std::vector<pid_t> list_children() {
  const std::string text = read_small_file("/proc/thread-self/children");
  std::vector<pid_t> children;
  const char* position = text.c_str();
  for (char* end = nullptr; const long pid = std::strtol(position, &end, 10); position = end) {
    children.push_back(static_cast<pid_t>(pid));
  }
  return children.empty() ? scan_for_children() : children;
}

// False once there are no children at all.
bool reap_dead_children() {
  pid_t reaped = 0;
  do {
    reaped = waitpid(-1, nullptr, WNOHANG | __WALL);
  } while (reaped > 0);
  return reaped == 0;
}

}  // namespace

void start_own_session() { setsid(); }

void adopt_orphans() {
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    throw_system_error("become a child subreaper");
  }
}

bool tie_to_parent(ProcessId parent) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  return getppid() == parent;
}

void terminate_when_parent_dies() { prctl(PR_SET_PDEATHSIG, SIGTERM); }

std::optional<ChildExit> reap_until(ProcessId awaited) {
  int status = 0;
  rusage usage{};
  for (pid_t pid = 0; (pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0;) {
    if (pid == awaited) {
      return ChildExit{.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                       .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                       .peak_resident_kib = static_cast<double>(usage.ru_maxrss)};
    }
  }
  return std::nullopt;
}

// Killing a child makes its children children of this process, so repeat until none is left.
void kill_descendants() {
  while (reap_dead_children()) {
    bool has_killed = false;
    for (const pid_t child : list_children()) {
      has_killed |= kill(child, SIGKILL) == 0;
    }
    if (!has_killed) {
      return;
    }
    waitpid(-1, nullptr, __WALL);
  }
}

std::vector<std::vector<Descendant>> list_descendants(const std::vector<ProcessId>& roots) {
  const auto read = [](pid_t pid, const char* label) {
    return read_labelled_number(fmt::format("/proc/{}/status", pid), label).value_or(0);
  };
  std::map<pid_t, std::vector<pid_t>> children;
  for (const pid_t pid : list_numbered_entries("/proc")) {
    children[static_cast<pid_t>(read(pid, "PPid:"))].push_back(pid);
  }
  std::vector<std::vector<Descendant>> trees;
  for (const ProcessId root : roots) {
    std::vector<Descendant>& tree = trees.emplace_back();
    for (std::vector<pid_t> parents{root}; !parents.empty();) {
      const std::vector<pid_t> found = std::move(children[parents.back()]);
      parents.pop_back();
      for (const pid_t pid : found) {
        tree.push_back({pid, 1024 * (read(pid, "RssAnon:") + read(pid, "RssShmem:"))});
        parents.push_back(pid);
      }
    }
  }
  return trees;
}

void set_suspended(ProcessId process, bool is_suspended) {
  kill(process, is_suspended ? SIGSTOP : SIGCONT);
}

}  // namespace tunewright
