#include "os/hardware.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "os/gpus.h"
#include "os/layer.h"

namespace tunewright {
namespace {

constexpr double kKibibyte = 1024;

struct SmallestLimit {
  double value = 0;
  std::string source;

  void consider(double limit, std::string_view from = {}) {
    if (limit > 0 && (value <= 0 || limit < value)) {
      value = limit;
      source = from;
    }
  }
};

double variable_number(const MachineView& view, const char* name) {
  return std::strtod(view.variable(name).value_or("").c_str(), nullptr);
}

SmallestLimit detect_cpus(const MachineView& view) {
  SmallestLimit cpus;
  // On a tie the first source is named, so the more informative ones come first.
  const double per_task = variable_number(view, "SLURM_CPUS_PER_TASK");
  cpus.consider(per_task > 0 ? per_task : variable_number(view, "SLURM_CPUS_ON_NODE"), "Slurm");
  cpus.consider(static_cast<double>(view.affinity), "CPU affinity");
  for (const auto& [limit, source] : layer::cpu_limits(view)) {
    cpus.consider(limit, source);
  }
  return cpus;
}

double detect_memory(const MachineView& view, double cpus) {
  SmallestLimit memory;
  for (const double limit : layer::memory_limits(view)) {
    memory.consider(limit);
  }
  memory.consider(variable_number(view, "SLURM_MEM_PER_NODE") * kKibibyte * kKibibyte);
  memory.consider(variable_number(view, "SLURM_MEM_PER_CPU") * cpus * kKibibyte * kKibibyte);
  return memory.value;
}

}  // namespace

MachineView MachineView::of_this_process() {
  return {.affinity = layer::count_usable_cpus(), .variable = [](const char* name) {
            const char* value = std::getenv(name);
            return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
          }};
}

Hardware detect_hardware(const MachineView& view) {
  const SmallestLimit cpus = detect_cpus(view);
  return {.cpus = cpus.value,
          .cpu_source = cpus.source,
          .memory = detect_memory(view, cpus.value),
          .gpus = detect_gpus(view)};
}

}  // namespace tunewright
