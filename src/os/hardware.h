#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tunewright {

// The sources that detect_hardware reads. Tests replace them.
struct MachineView {
  std::string root;  // the folder that holds proc, sys and dev; empty for the real ones
  std::int64_t affinity = 1;
  std::function<std::optional<std::string>(const char* name)> variable;

  static MachineView of_this_process();
};

struct Hardware {
  double cpus = 0;
  // Which limit set the CPU count: "CPU affinity", "cgroup quota", "cgroup cpuset" or "Slurm".
  std::string cpu_source;
  double memory = 0;              // bytes
  std::vector<std::string> gpus;  // as CUDA_VISIBLE_DEVICES names them
};

// What this process may use: of each resource, the smallest limit that applies. GPUs are found
// without starting CUDA.
Hardware detect_hardware(const MachineView& view);
// Of the machine or of a control group of this process, whichever is fuller. Caches do not count.
// 0 if the system does not tell.
double share_of_memory_in_use(const MachineView& view);

}  // namespace tunewright
