#include "exec/local/assignment.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "os/environment.h"
#include "os/gpus.h"
#include "os/host.h"
#include "os/process.h"

namespace tunewright {

wire::Setup make_setup(const WorkerOptions& options) {
  return {.experiment = options.experiment,
          .hostname = host_name(),
          .node_ip = host_address(),
          .objectives = options.objectives,
          .driver_pid = own_process_id(),
          .options = options.language_options};
}

wire::Assign make_assignment(const command::Start& start, const Node& node) {
  wire::check_limits(start.config, "config");
  return {.attempt = start.attempt,
          .id = start.id,
          .name = start.name,
          .directory = start.directory,
          .config = start.config,
          .resources = start.placement.resources,
          .gpus = worker_resources_of(start, node).gpus,
          .restore = start.restore,
          .group = start.group,
          .seed = start.seed};
}

WorkerResources worker_resources_of(const Placement& placement, const Node& node) {
  WorkerResources resources{.threads =
                                static_cast<std::int64_t>(std::max(placement.resources.cpu, 1.0))};
  for (const std::int64_t index : placement.gpus) {
    resources.gpus.push_back(node.gpus.at(static_cast<std::size_t>(index)));
  }
  return resources;
}

WorkerResources worker_resources_of(const command::Start& start, const Node& node) {
  if (start.devices.empty()) {
    return worker_resources_of(start.placement, node);
  }
  WorkerResources resources =
      worker_resources_of(Placement{.resources = start.placement.resources}, node);
  resources.gpus = start.devices;
  return resources;
}

std::vector<std::string> make_environment(std::map<std::string, std::string> base,
                                          const WorkerResources& resources) {
  const long exported = std::strtol(base["OMP_NUM_THREADS"].c_str(), nullptr, 10);
  const std::string threads = std::to_string(exported > 0 ? exported : resources.threads);
  if (exported <= 0) {
    base["OMP_NUM_THREADS"] = threads;
  }
  // LightGBM and joblib read only the last of these.
  for (const char* name : {"OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT"}) {
    base.try_emplace(name, threads);
  }
  // A trial that starts workers of its own picks their GPUs from the machine's.
  const MachineView view{.variable = [&](const char* name) {
    return base.contains(name) ? std::optional(base.at(name)) : std::nullopt;
  }};
  if (const std::optional<std::vector<std::string>> listed = listed_gpus(view)) {
    base["TUNEWRIGHT_MACHINE_GPUS"] = fmt::to_string(fmt::join(*listed, ","));
  }
  base["CUDA_VISIBLE_DEVICES"] = fmt::to_string(fmt::join(resources.gpus, ","));
  if (base.contains("HIP_VISIBLE_DEVICES") || has_amd_driver(view)) {
    base["HIP_VISIBLE_DEVICES"] = base["CUDA_VISIBLE_DEVICES"];
  }
  return to_assignments(base);
}

std::map<std::string, std::string> variables_of(const Membership& group) {
  return {{"RANK", std::to_string(group.rank)},
          {"WORLD_SIZE", std::to_string(group.size)},
          {"LOCAL_RANK", std::to_string(group.local_rank)},
          {"LOCAL_WORLD_SIZE", std::to_string(group.local_size)},
          {"NODE_RANK", std::to_string(group.node_rank)},
          {"MASTER_ADDR", group.address},
          {"MASTER_PORT", std::to_string(group.port)}};
}

}  // namespace tunewright
