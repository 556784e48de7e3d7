#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "areas.h"
#include "exec/cluster/cluster_executor.h"
#include "exec/local/in_process_executor.h"
#include "exec/local/local_executor.h"
#include "exec/machine.h"
#include "os/memory_file.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;

// Paths and variables need not be UTF-8.
std::string to_os_string(nb::handle text) {
  const auto bytes = nb::steal<nb::bytes>(PyUnicode_EncodeFSDefault(text.ptr()));
  if (!bytes.is_valid()) {
    throw nb::python_error();
  }
  return {bytes.c_str(), bytes.size()};
}

Node to_node(const nb::dict& node) {
  Node result{.name = nb::cast<std::string>(node["name"]),
              .resources = to_resources(node),
              .gpus = nb::cast<std::vector<std::string>>(node["gpus"])};
  result.resources.gpu = static_cast<double>(result.gpus.size());
  return result;
}

nb::dict describe_machine() {
  const auto [node, cpu_source] = detect_machine();
  nb::dict machine;
  machine["name"] = node.name;
  machine["cpu"] = node.resources.cpu;
  machine["cpu_source"] = cpu_source;
  machine["memory"] = node.resources.memory;
  machine["gpus"] = node.gpus;
  return machine;
}

LocalOptions to_local_options(WorkerOptions worker, const nb::str& supervisor,
                              const nb::list& arguments, const nb::dict& environment, int trainable,
                              const nb::dict& expected, bool reuses_workers,
                              const nb::str& output_file, const nb::str& errors_file,
                              bool echoes_output, double grace_s) {
  LocalOptions options{.worker = std::move(worker),
                       .supervisor = to_os_string(supervisor),
                       .trainable = trainable,
                       .reuses_workers = reuses_workers,
                       .output_file = to_os_string(output_file),
                       .errors_file = to_os_string(errors_file),
                       .echoes_output = echoes_output,
                       .grace_s = grace_s};
  for (const nb::handle argument : arguments) {
    options.arguments.push_back(to_os_string(argument));
  }
  for (const auto [name, value] : environment) {
    options.environment[to_os_string(name)] = to_os_string(value);
  }
  if (!expected.empty()) {
    options.expected = to_resources(expected);
  }
  return options;
}

// `cluster` has a "backend" and that one's options.
std::unique_ptr<Backend> to_backend(const nb::dict& cluster) {
  if (nb::cast<std::string>(cluster["backend"]) == "ray") {
    return make_ray_backend({to_os_string(cluster["python"]), to_os_string(cluster["address"]),
                             nb::cast<std::optional<bool>>(cluster["wait_for_nodes"])});
  }
  return make_slurm_backend({to_os_string(cluster["agent"]), to_os_string(cluster["partition"]),
                             nb::cast<std::int64_t>(cluster["max_jobs"]),
                             nb::cast<std::vector<std::string>>(cluster["srun_args"])});
}

std::shared_ptr<Executor> make_on_cluster(LocalOptions job, const nb::dict& cluster,
                                          const nb::dict& code, bool allows_private_disks) {
  ClusterOptions options{.job = std::move(job), .allows_private_disks = allows_private_disks};
  for (const auto [path, source] : code) {
    options.code.emplace_back(to_os_string(source), to_os_string(path));
  }
  std::unique_ptr<Backend> backend = to_backend(cluster);
  const nb::gil_scoped_release released;
  return make_cluster_executor(std::move(backend), std::move(options));
}

}  // namespace

void bind_executors(nb::module_& module) {
  nb::class_<Executor>(module, "Executor")
      .def(
          "close",
          [](Executor& executor) {
            const nb::gil_scoped_release released;
            executor.close();
          },
          "Ends every process. Repeatable.");

  nb::class_<WorkerOptions>(module, "WorkerOptions")
      .def(
          "__init__",
          [](WorkerOptions* self, const nb::str& experiment, const nb::dict& node,
             std::vector<std::string> objectives, const nb::dict& language_options) {
            new (self) WorkerOptions{to_os_string(experiment), to_node(node), std::move(objectives),
                                     to_map(language_options)};
          },
          "experiment"_a, "node"_a, "objectives"_a, "language_options"_a);

  nb::class_<LocalOptions>(module, "LocalOptions")
      .def(nb::new_(&to_local_options), "worker"_a, nb::kw_only(), "supervisor"_a, "arguments"_a,
           "environment"_a, "trainable"_a, "expected"_a, "reuses_workers"_a, "output_file"_a,
           "errors_file"_a, "echoes_output"_a, "grace_s"_a);
  module.def(
      "make_local_executor",
      [](LocalOptions options) -> std::shared_ptr<Executor> {
        return make_local_executor(std::move(options));
      },
      "options"_a);
  module.def("make_cluster_executor", &make_on_cluster, "job"_a, "cluster"_a, "code"_a,
             "allows_private_disks"_a);
  module.def(
      "make_in_process_executor",
      [](const WorkerOptions& worker) -> std::shared_ptr<Executor> {
        return std::make_shared<InProcessExecutor>(worker);
      },
      "worker"_a);
  module.def("detect_machine", &describe_machine,
             nb::sig("def detect_machine() -> dict[str, typing.Any]"),
             "The name, cpu, cpu_source, memory and gpus that this process may use.");
  module.def(
      "make_memory_file", [] { return make_memory_file("tunewright-trainable").release(); },
      "The descriptor of a new file in memory.");
}

}  // namespace tunewright::bindings
