#include "os/process_tree.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "os/open_file.h"

namespace tunewright {
namespace {

// For kernels built without the `children` file.
std::vector<pid_t> scan_for_children() {
  std::vector<pid_t> children;
  const std::string parent_line = fmt::format("\nPPid:\t{}\n", getpid());
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (pid > 0 &&
        read_small_file(entry.path() / "status").find(parent_line) != std::string::npos) {
      children.push_back(pid);
    }
  }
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

}  // namespace tunewright
