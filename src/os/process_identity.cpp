#include "os/process_identity.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "os/host.h"

namespace tunewright {

std::string own_process_signature() { return process_signature(::getpid()); }

std::string describe_own_user() {
  const char* name = std::getenv("USER");
  return fmt::format("{} on {}", name != nullptr ? name : fmt::format("user {}", ::getuid()),
                     host_name());
}

std::string describe_own_process() {
  return fmt::format("process {} on {}", ::getpid(), host_name());
}

}  // namespace tunewright
