#include "os/process_identity.h"

#include <fmt/format.h>
#include <unistd.h>

#include "os/host.h"

namespace tunewright {

std::string own_process_signature() { return process_signature(::getpid()); }

std::string describe_own_process() {
  return fmt::format("process {} on {}", ::getpid(), host_name());
}

}  // namespace tunewright
