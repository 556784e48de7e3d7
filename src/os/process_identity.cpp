#include "os/process_identity.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "os/files.h"
#include "os/host.h"

namespace tunewright {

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

std::string own_process_signature() { return process_signature(::getpid()); }

std::string describe_own_process() {
  return fmt::format("process {} on {}", ::getpid(), host_name());
}

}  // namespace tunewright
