#pragma once

#include <cstdint>
#include <optional>

namespace tunewright {

// The GPUs that the vendors' management libraries show to this process. Neither starts a compute
// runtime. Nothing if the library is missing or has no driver to talk to.
std::optional<std::int64_t> count_nvidia_gpus();
std::optional<std::int64_t> count_amd_gpus();

}  // namespace tunewright
