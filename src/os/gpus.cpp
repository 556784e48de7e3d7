#include "os/gpus.h"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "os/gpu_libraries.h"

namespace tunewright {
namespace {

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// As in CUDA, the list ends at the first entry that names no device.
std::vector<std::string> parse_visible_devices(std::string list) {
  std::erase(list, ' ');
  std::vector<std::string> devices;
  std::istringstream entries(list);
  for (std::string device; std::getline(entries, device, ',');) {
    if (!is_number(device) && !device.starts_with("GPU-") && !device.starts_with("MIG-")) {
      break;
    }
    if (std::ranges::find(devices, device) == devices.end()) {
      devices.push_back(device);
    }
  }
  return devices;
}

// A runtime numbers the devices that it can see from 0, whatever their files are called.
std::vector<std::string> numbered_from_zero(std::int64_t count) {
  std::vector<std::string> devices;
  while (std::ssize(devices) < count) {
    devices.push_back(std::to_string(devices.size()));
  }
  return devices;
}

}  // namespace

std::int64_t count_nvidia_files(const MachineView& view) {
  constexpr std::string_view kPrefix = "nvidia";
  std::error_code ignored;
  return std::ranges::count_if(
      std::filesystem::directory_iterator(view.root + "/dev", ignored), [&](const auto& entry) {
        const std::string name = entry.path().filename();
        return name.starts_with(kPrefix) && is_number(name.substr(kPrefix.size()));
      });
}

// A container may have the devices without the management library.
std::int64_t count_gpus(const MachineView& view) {
  const bool is_real = view.root.empty();
  const std::optional<std::int64_t> managed = is_real ? count_nvidia_gpus() : std::nullopt;
  const std::int64_t nvidia = managed ? *managed : count_nvidia_files(view);
  return nvidia == 0 && is_real ? count_amd_gpus().value_or(0) : nvidia;
}

// A machine with NVIDIA's GPUs may also have AMD's driver, for the graphics in its processor.
bool has_amd_driver(const MachineView& view) {
  std::error_code ignored;
  return std::filesystem::exists(view.root + "/dev/kfd", ignored) && count_nvidia_files(view) == 0;
}

std::optional<std::vector<std::string>> listed_gpus(const MachineView& view) {
  std::optional<std::string> list = view.variable("CUDA_VISIBLE_DEVICES");
  if (has_amd_driver(view)) {
    if (std::optional<std::string> own = view.variable("HIP_VISIBLE_DEVICES")) {
      list = std::move(own);
    }
    // The other lists count within this one. Slurm, though, writes the same numbers to all.
    if (const auto outer = view.variable("ROCR_VISIBLE_DEVICES");
        outer && list.value_or(*outer) == *outer) {
      return numbered_from_zero(std::ssize(parse_visible_devices(*outer)));
    }
  }
  return list ? std::optional(parse_visible_devices(*list)) : std::nullopt;
}

std::vector<std::string> detect_gpus(const MachineView& view) {
  if (std::optional<std::vector<std::string>> listed = listed_gpus(view)) {
    return *std::move(listed);
  }
  if (!view.variable("SLURM_JOB_ID")) {
    return numbered_from_zero(count_gpus(view));
  }
  // A Slurm job may be able to open GPUs that are other people's.
  std::vector<std::string> given = parse_visible_devices(
      view.variable("SLURM_STEP_GPUS").value_or(view.variable("SLURM_JOB_GPUS").value_or("")));
  const bool sees_only_these = !given.empty() && count_gpus(view) == std::ssize(given);
  return sees_only_these ? numbered_from_zero(std::ssize(given)) : given;
}

}  // namespace tunewright
