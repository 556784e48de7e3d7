#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tunewright {

// Where trials run: on this machine, or on a cluster. An option of another back end is refused.
struct BackendOptions {
  std::string name;  // "local", "ray" or "slurm"; by default "ray" if there is an address

  std::optional<std::string> address;  // of the Ray cluster, or "auto" to find one
  // On Ray, whether a request that fits no node waits for one. By default, if Ray autoscales.
  std::optional<bool> wait_for_nodes;

  // On Slurm, where jobs are submitted. Without it, a run inside an allocation uses that.
  std::optional<std::string> partition;
  std::optional<std::int64_t> max_jobs;               // on Slurm, at once; by default 8
  std::optional<std::vector<std::string>> srun_args;  // for each srun, such as "--time=60"
};

}  // namespace tunewright
