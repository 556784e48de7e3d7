#include <fmt/format.h>

#include <cstdlib>
#include <exception>

#include "exec/supervisor/supervisor.h"
#include "os/descriptor.h"
#include "os/process.h"

int main(int count, char** arguments) {
  using tunewright::wire::kChannelDescriptor;
  const long driver = count == 2 ? std::strtol(arguments[1], nullptr, 10) : 0;
  if (driver <= 0 || !tunewright::close_on_exec(kChannelDescriptor)) {
    fmt::print(stderr, "tunewright-supervisor is started by Tunewright itself, to own trials.\n");
    return 2;
  }
  try {
    // Whatever else the driver left inheritable, such as a lock or a pipe, must not reach trials.
    tunewright::close_descriptors_above(kChannelDescriptor);
    tunewright::Supervisor(tunewright::Descriptor(kChannelDescriptor),
                           static_cast<tunewright::ProcessId>(driver))
        .serve();
  } catch (const std::exception& error) {
    fmt::print(stderr, "tunewright-supervisor: {}\n", error.what());
    return 1;
  }
  return 0;
}
