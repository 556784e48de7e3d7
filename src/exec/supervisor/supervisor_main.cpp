#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <filesystem>
#include <vector>

#include "exec/supervisor/supervisor.h"

namespace {

// Whatever else the driver left inheritable, such as a lock or a pipe, must not reach the trials.
void close_inherited_descriptors() {
  std::vector<long> numbers;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    numbers.push_back(std::strtol(entry.path().filename().c_str(), nullptr, 10));
  }
  for (const long number : numbers) {
    if (number > tunewright::wire::kChannelDescriptor) {
      close(static_cast<int>(number));
    }
  }
}

}  // namespace

int main(int count, char** arguments) {
  using tunewright::wire::kChannelDescriptor;
  const long driver = count == 2 ? std::strtol(arguments[1], nullptr, 10) : 0;
  if (driver <= 0 || fcntl(kChannelDescriptor, F_SETFD, FD_CLOEXEC) != 0) {
    fmt::print(stderr, "tunewright-supervisor is started by Tunewright itself, to own trials.\n");
    return 2;
  }
  try {
    close_inherited_descriptors();
    tunewright::Supervisor(tunewright::Descriptor(kChannelDescriptor), static_cast<pid_t>(driver))
        .serve();
  } catch (const std::exception& error) {
    fmt::print(stderr, "tunewright-supervisor: {}\n", error.what());
    return 1;
  }
  return 0;
}
