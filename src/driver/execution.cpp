#include "driver/execution.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <functional>

#include "driver/options.h"
#include "driver/validation.h"
#include "exec/cluster/cluster_executor.h"
#include "exec/local/in_process_executor.h"
#include "exec/local/local_executor.h"
#include "exec/local/thread_executor.h"
#include "os/gpus.h"
#include "os/spawn.h"
#include "store/remote/mirror.h"

namespace tunewright {
namespace {

LocalOptions local_options_of(const ExperimentSpec& spec) {
  LocalOptions local{.worker = {.experiment = spec.directory,
                                .node = spec.machine->node,
                                .language_options = spec.worker.language_options},
                     .supervisor = spec.supervisor,
                     .arguments = spec.worker.arguments,
                     .environment = spec.worker.variables,
                     .trainable = spec.worker.trainable,
                     .expected = spec.settings.resources,
                     .reuses_workers = spec.reuses_workers,
                     .output_file = spec.output_file,
                     .errors_file = spec.errors_file,
                     .echoes_output = spec.echoes_output,
                     .grace_s = spec.stop_grace_s};
  for (const Objective& objective : spec.settings.objectives) {
    local.worker.objectives.push_back(objective.metric);
  }
  return local;
}

std::unique_ptr<Backend> make_backend(const ExperimentSpec& spec) {
  const BackendOptions& options = spec.backend;
  if (backend_name(spec) == "ray") {
    return make_ray_backend(
        {spec.python, options.address.value_or("auto"), options.wait_for_nodes});
  }
  return make_slurm_backend(
      {std::filesystem::path(spec.supervisor).replace_filename("tunewright-agent"),
       options.partition.value_or(""), options.max_jobs.value_or(SlurmOptions().max_jobs),
       options.srun_args.value_or(std::vector<std::string>())});
}

std::optional<double> silence_from_environment() {
  const char* text = std::getenv("TUNEWRIGHT_SILENCE_S");
  if (text == nullptr || *text == '\0') {
    return std::nullopt;
  }
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (*end != '\0' || !std::isfinite(seconds) || seconds <= 0) {
    throw InvalidArgument(
        fmt::format("TUNEWRIGHT_SILENCE_S must be a number of seconds above 0, not '{}'", text));
  }
  return seconds;
}

std::string count_of(double amount, std::string_view unit) {
  return fmt::format("{:g} {}{}", amount, unit, amount == 1 ? "" : "s");
}

}  // namespace

Machine offered_machine(const ExperimentSpec& spec) {
  if (spec.machine) {
    return *spec.machine;
  }
  Machine machine = detect_machine();
  Node& node = machine.node;
  if (spec.num_cpus) {
    node.resources.cpu = *spec.num_cpus;
    machine.cpu_source = spec.door == Door::kPython ? "init" : spell(spec.door, "num_cpus");
  }
  node.resources.custom = spec.custom_resources.value_or(node.resources.custom);
  const std::int64_t gpus = spec.num_gpus.value_or(std::ssize(node.gpus));
  if (gpus > std::ssize(node.gpus) && listed_gpus(MachineView::of_this_process())) {
    refuse_option(
        spec.door, "num_gpus",
        fmt::format("is {}, but CUDA_VISIBLE_DEVICES lists only {}", gpus, node.gpus.size()));
  }
  while (std::ssize(node.gpus) < gpus) {
    node.gpus.push_back(std::to_string(node.gpus.size()));
  }
  node.gpus.resize(static_cast<std::size_t>(gpus));
  node.resources.gpu = static_cast<double>(gpus);
  return machine;
}

std::string describe_capacity(const ExperimentSpec& spec) {
  if (const std::string backend = backend_name(spec); backend != "local") {
    return backend == "ray" ? "Ray" : "Slurm";
  }
  const auto& [node, cpu_source] = *spec.machine;
  return fmt::format("{} (from {}){}", count_of(node.resources.cpu, "CPU"), cpu_source,
                     node.gpus.empty() ? "" : " and " + count_of(node.resources.gpu, "GPU"));
}

std::unique_ptr<Executor> make_executor(const ExperimentSpec& spec,
                                        const std::shared_ptr<Mirror>& mirror) {
  LocalOptions local = local_options_of(spec);
  if (spec.execution == Execution::kThreads) {
    return make_thread_executor(local.worker, spec.native_trial);
  }
  if (spec.execution == Execution::kCallerThread) {
    return std::make_unique<InProcessExecutor>(local.worker);
  }
  if (backend_name(spec) != "local") {
    ClusterOptions cluster{.job = std::move(local),
                           .code = spec.worker.code,
                           .allows_private_disks = spec.remote != nullptr};
    cluster.silence_s = silence_from_environment().value_or(cluster.silence_s);
    if (mirror && mirror->keeps_stubs()) {
      cluster.storage = {spec.remote->address(), mirror->token(), spec.python};
      cluster.fetch_stub = std::bind_front(&Mirror::fetch_stub, mirror);
    }
    return make_cluster_executor(make_backend(spec), std::move(cluster));
  }
  local.environment.merge(own_environment());
  return make_local_executor(std::move(local));
}

}  // namespace tunewright
