#include "os/process_tree.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <vector>

#include "os/layer.h"

namespace tunewright {

void start_own_session() { setsid(); }

std::optional<ChildExit> reap_until(ProcessId awaited) {
#ifdef __APPLE__
  constexpr double kUnitsPerKib = 1024;
#else
  constexpr double kUnitsPerKib = 1;
#endif
  int status = 0;
  rusage usage{};
  for (pid_t pid = 0;
       (pid = wait4(-1, &status, WNOHANG | layer::all_children_flag(), &usage)) > 0;) {
    if (pid == awaited) {
      return ChildExit{.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                       .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                       .peak_resident_kib = static_cast<double>(usage.ru_maxrss) / kUnitsPerKib};
    }
  }
  return std::nullopt;
}

std::vector<std::vector<Descendant>> list_descendants(const std::vector<ProcessId>& roots) {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const auto& [id, parent] : layer::list_processes()) {
    children[parent].push_back(id);
  }
  std::vector<std::vector<Descendant>> trees;
  for (const ProcessId root : roots) {
    std::vector<Descendant>& tree = trees.emplace_back();
    for (std::vector<pid_t> parents{root}; !parents.empty();) {
      const std::vector<pid_t> found = std::move(children[parents.back()]);
      parents.pop_back();
      for (const pid_t pid : found) {
        tree.push_back({pid, layer::anonymous_bytes_of(pid)});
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
