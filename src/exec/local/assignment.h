#pragma once

#include <string>
#include <vector>

#include "exec/local/local_executor.h"
#include "exec/protocol/protocol.h"

// What executors on this machine send to their workers.
namespace tunewright {

wire::Setup make_setup(const WorkerOptions& options);
// Leaves the log files unset. Throws InvalidArgument for a config over the limits.
wire::Assign make_assignment(const command::Start& start, const Node& node);

// The part of a trial's environment that must be in place before the trainable is loaded.
struct WorkerResources {
  std::int64_t threads = 1;
  std::vector<std::string> gpus;

  auto operator<=>(const WorkerResources&) const = default;
};

WorkerResources worker_resources_of(const Placement& placement, const Node& node);
WorkerResources worker_resources_of(const command::Start& start, const Node& node);
// A worker's environment, as NAME=value. A thread count in `base` overrides that of `resources`.
std::vector<std::string> make_environment(std::map<std::string, std::string> base,
                                          const WorkerResources& resources);

// The environment variables from which PyTorch and similar libraries find the other workers.
std::map<std::string, std::string> variables_of(const Membership& group);

}  // namespace tunewright
