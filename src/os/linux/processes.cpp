#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <utility>

#include "os/environment.h"
#include "os/files.h"
#include "os/host.h"
#include "os/layer.h"
#include "os/linux/procfs.h"
#include "os/open_file.h"
#include "os/process_identity.h"
#include "os/process_tree.h"

namespace tunewright {
namespace {

constexpr long kPidfdOpen = 434;  // on every architecture; headers before Linux 5.3 lack it

double read_status(pid_t process, std::string_view label) {
  return read_labelled_number(fmt::format("/proc/{}/status", process), label).value_or(0);
}

// For kernels built without the `children` file.
std::vector<pid_t> scan_for_children() {
  std::vector<pid_t> children = list_numbered_entries("/proc");
  std::erase_if(children, [](pid_t pid) { return read_status(pid, "PPid:") != getpid(); });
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

// Where orphans cannot be adopted, the child's process group stands for its descendants.
ProcessId& group_to_kill() {
  static ProcessId leader = 0;
  return leader;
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

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::vector<std::string> own_arguments() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) {
    words.push_back(word);
  }
  return words;
}

double peak_resident_kib(ProcessId process) { return read_status(process, "VmHWM:"); }

ExitWatch::ExitWatch(ProcessId process)
    : process_(process), descriptor_(static_cast<int>(syscall(kPidfdOpen, process, 0))) {}

std::string boot_id() {
  const std::string id = files::read("/proc/sys/kernel/random/boot_id").value_or(host_name());
  return id.substr(0, id.find('\n'));
}

std::string process_id_scope() {
  std::error_code ignored;
  return boot_id() + std::filesystem::read_symlink("/proc/self/ns/pid", ignored).string();
}

std::string process_signature(long pid) {
  constexpr int kFieldsFromStateToStart = 19;
  const std::string stat = files::read(fmt::format("/proc/{}/stat", pid)).value_or("");
  std::size_t field = stat.rfind(") ");
  if (field == std::string::npos || stat[field + 2] == 'Z') {
    return {};
  }
  field += 2;
  for (int skipped = 0; skipped < kFieldsFromStateToStart; ++skipped) {
    field = stat.find(' ', field) + 1;
  }
  return fmt::format("{} {}", pid, stat.substr(field, stat.find(' ', field) - field));
}

void take_charge_of_descendants() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

// Older versions of QEMU, such as 7.2, have no subreapers.
bool reaches_daemons() {
  int is_subreaper = 0;
  return prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper) == 0;
}

void track_child(ProcessId leader) { group_to_kill() = reaches_daemons() ? 0 : leader; }

bool tie_to_parent(ProcessId parent) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  return getppid() == parent;
}

void terminate_when_parent_dies() { prctl(PR_SET_PDEATHSIG, SIGTERM); }

// Killing a child makes its children children of this process, so repeat until none is left.
void kill_descendants() {
  if (const ProcessId leader = std::exchange(group_to_kill(), 0); leader > 1) {
    kill(-leader, SIGKILL);
  }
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

int layer::all_children_flag() { return __WALL; }

std::vector<layer::ProcessEntry> layer::list_processes() {
  std::vector<ProcessEntry> entries;
  for (const pid_t id : list_numbered_entries("/proc")) {
    entries.push_back({id, static_cast<pid_t>(read_status(id, "PPid:"))});
  }
  return entries;
}

double layer::anonymous_bytes_of(int process) {
  return 1024 * (read_status(process, "RssAnon:") + read_status(process, "RssShmem:"));
}

int layer::count_other_threads() {
  int count = 0;
  for (const int thread : list_numbered_entries("/proc/self/task")) {
    // jemalloc, which PyArrow brings, has fork handlers that make its thread harmless.
    const std::string name = read_small_file(fmt::format("/proc/self/task/{}/comm", thread));
    count += thread != getpid() && !name.empty() && !name.starts_with("jemalloc_bg") ? 1 : 0;
  }
  return count;
}

// The memory of multiprocessing's Value and Array, of PyTorch's shared tensors, or of an anonymous
// shared mapping. Every fork would see the others' writes to it.
std::string layer::find_mapped_hazard() {
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    const auto has = [&](const char* part) { return line.find(part) != std::string::npos; };
    if (has(" rw-s ") && (has("/pym-") || has("/dev/shm/torch_") || has("/dev/zero"))) {
      return "makes shared memory";
    }
  }
  return {};
}

}  // namespace tunewright
