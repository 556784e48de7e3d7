#pragma once

#include <string>

#include "exec/executor.h"
#include "os/hardware.h"

namespace tunewright {

struct Machine {
  Node node;
  std::string cpu_source;  // as Hardware::cpu_source
};

// This machine as a node, with the hardware that this process may use.
Machine detect_machine(const MachineView& view = MachineView::of_this_process());

}  // namespace tunewright
