#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "os/host.h"
#include "os/layer.h"
#include "os/process_identity.h"
#include "os/spawn.h"
#include "tunewright/error.h"

#ifdef __APPLE__
#include <libproc.h>
#include <sys/sysctl.h>
#else
#include <sys/auxv.h>
#endif

namespace tunewright {
namespace {

struct ProgramStart {
  std::string program;
  std::vector<std::string> arguments;
};

ProgramStart& program_start() {
  static ProgramStart start;
  return start;
}

// The loaders of glibc and macOS pass main's arguments. The path is resolved now, since it may be
// relative to a directory that the program leaves.
[[gnu::constructor]] void note_program_start(int count, char** words) {
#ifdef __APPLE__
  std::array<char, PROC_PIDPATHINFO_MAXSIZE> buffer{};
  proc_pidpath(getpid(), buffer.data(), buffer.size());
  const char* path = buffer.data();
#else
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
  const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
#endif
  std::error_code ignored;
  program_start() = {std::filesystem::canonical(path, ignored), {words, words + count}};
}

// Empty if ps fails, as it does for a process that has gone.
std::string ask_ps(std::vector<std::string> options) {
  options.insert(options.begin(), "/bin/ps");
  try {
    return output_of(std::move(options));
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

std::string own_program() { return program_start().program; }

std::vector<std::string> own_arguments() { return program_start().arguments; }

double peak_resident_kib(ProcessId process) { return layer::anonymous_bytes_of(process) / 1024; }

ExitWatch::ExitWatch(ProcessId process) : process_(process) {}

std::string boot_id() {
#ifdef __APPLE__
  std::array<char, 64> id{};
  std::size_t size = id.size() - 1;
  if (sysctlbyname("kern.bootsessionuuid", id.data(), &size, nullptr, 0) == 0) {
    return id.data();
  }
#endif
  return host_name();
}

std::string process_id_scope() { return boot_id(); }

std::string process_signature(long pid) {
  const bool exists = pid > 0 && (kill(static_cast<pid_t>(pid), 0) == 0 || errno == EPERM);
  return exists ? std::to_string(pid) : "";
}

std::vector<layer::ProcessEntry> layer::list_processes() {
  std::vector<ProcessEntry> entries;
  std::istringstream table(ask_ps({"-A", "-o", "pid=", "-o", "ppid="}));
  for (ProcessEntry entry; table >> entry.id >> entry.parent;) {
    entries.push_back(entry);
  }
  return entries;
}

double layer::anonymous_bytes_of(int process) {
#ifdef __APPLE__
  proc_taskinfo info{};
  proc_pidinfo(process, PROC_PIDTASKINFO, 0, &info, sizeof info);
  return static_cast<double>(info.pti_resident_size);
#else
  return 1024 * std::strtod(ask_ps({"-o", "rss=", "-p", std::to_string(process)}).c_str(), nullptr);
#endif
}

int layer::count_other_threads() {
#ifdef __APPLE__
  proc_taskinfo info{};
  proc_pidinfo(getpid(), PROC_PIDTASKINFO, 0, &info, sizeof info);
  return std::max(info.pti_threadnum - 1, 0);
#else
  // jemalloc, which PyArrow brings, has fork handlers that make its thread harmless.
  int count = 0;
  std::istringstream names(ask_ps({"-L", "-o", "comm=", "-p", std::to_string(getpid())}));
  for (std::string name; std::getline(names, name);) {
    count += name.starts_with("jemalloc_bg") ? 0 : 1;
  }
  return std::max(count - 1, 0);
#endif
}

// Apple's frameworks do not support a fork that goes on without exec.
std::string layer::find_mapped_hazard() {
  constexpr const char* kMetal = "/System/Library/Frameworks/Metal.framework/Metal";
  return dlopen(kMetal, RTLD_LAZY | RTLD_NOLOAD) != nullptr ? "loads Apple's Metal" : "";
}

}  // namespace tunewright
