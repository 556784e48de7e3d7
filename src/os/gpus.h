#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/hardware.h"

namespace tunewright {

// Whether the machine has AMD's compute driver, whose runtime prefers HIP_VISIBLE_DEVICES.
bool has_amd_driver(const MachineView& view);
std::int64_t count_nvidia_files(const MachineView& view);
// Those that this process may open, whatever the environment says.
std::int64_t count_gpus(const MachineView& view);
// The GPUs to which the environment limits this process. Nothing if it sets no limit.
std::optional<std::vector<std::string>> listed_gpus(const MachineView& view);
// Those, or else all that the process may use. CUDA_VISIBLE_DEVICES takes these names.
std::vector<std::string> detect_gpus(const MachineView& view);

}  // namespace tunewright
