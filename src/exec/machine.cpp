#include "exec/machine.h"

#include <utility>

#include "os/host.h"

namespace tunewright {

Machine detect_machine(const MachineView& view) {
  Hardware hardware = detect_hardware(view);
  Machine machine{.node = {.name = host_name(), .gpus = std::move(hardware.gpus)},
                  .cpu_source = std::move(hardware.cpu_source)};
  machine.node.resources.cpu = hardware.cpus;
  machine.node.resources.gpu = static_cast<double>(machine.node.gpus.size());
  machine.node.resources.memory = hardware.memory;
  return machine;
}

}  // namespace tunewright
