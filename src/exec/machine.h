#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "exec/executor.h"

namespace tunewright {

struct Machine {
  Node node;
  // Which limit set the CPU count: "CPU affinity", "cgroup quota", "cgroup cpuset" or "Slurm".
  std::string cpu_source;
};

// Where the facts about a machine are read.
struct MachineView {
  std::string root;  // the folder that holds proc, sys and dev; empty for the real ones
  std::int64_t affinity = 1;
  std::function<std::optional<std::string>(const char* name)> variable;

  static MachineView of_this_process();
};

// What this process may use: of each resource, the smallest limit that applies. GPUs are found
// without loading their driver.
Machine detect_machine(const MachineView& view = MachineView::of_this_process());

std::string host_name();
// The IPv4 address of the first interface that is up, or that of loopback. Contacts nobody.
std::string host_address();

}  // namespace tunewright
