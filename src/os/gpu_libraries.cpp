#include "os/gpu_libraries.h"

#include <dlfcn.h>

#include <initializer_list>
#include <vector>

namespace tunewright {
namespace {

// A library whose functions return 0 on success. It stays loaded, since it may have exit handlers.
class VendorLibrary {
 public:
  VendorLibrary(std::initializer_list<const char*> paths) {
    for (const char* path : paths) {
      handle_ = handle_ != nullptr ? handle_ : dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
  }

  template <typename... Arguments>
  bool call(const char* name, Arguments... arguments) const {
    void* function = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
    return function != nullptr &&
           reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
  }

 private:
  void* handle_ = nullptr;
};

std::optional<std::int64_t> ask_nvml() {
  const VendorLibrary nvml{"libnvidia-ml.so.1", "/usr/lib/wsl/lib/libnvidia-ml.so.1"};
  if (!nvml.call("nvmlInit_v2")) {
    return std::nullopt;
  }
  unsigned listed = 0;
  nvml.call("nvmlDeviceGetCount_v2", &listed);
  // The count includes devices that this process may not open, which CUDA leaves out.
  std::int64_t usable = 0;
  for (unsigned index = 0; index < listed; ++index) {
    void* device = nullptr;
    usable += nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &device) ? 1 : 0;
  }
  nvml.call("nvmlShutdown");
  return usable;
}

std::optional<std::int64_t> ask_amd_smi() {
  constexpr std::uint64_t kOnlyGpus = 2;
  const VendorLibrary smi{"libamd_smi.so", "/opt/rocm/lib/libamd_smi.so"};
  if (!smi.call("amdsmi_init", kOnlyGpus)) {
    return std::nullopt;
  }
  void** const only_count = nullptr;
  std::uint32_t count = 0;
  smi.call("amdsmi_get_socket_handles", &count, only_count);
  std::vector<void*> sockets(count);
  smi.call("amdsmi_get_socket_handles", &count, sockets.data());
  std::int64_t gpus = 0;
  for (void* socket : sockets) {
    gpus += smi.call("amdsmi_get_processor_handles", socket, &count, only_count) ? count : 0;
  }
  smi.call("amdsmi_shut_down");
  return gpus;
}

}  // namespace

// Each is asked once, since waking a driver can take seconds.
std::optional<std::int64_t> count_nvidia_gpus() {
  static const std::optional<std::int64_t> count = ask_nvml();
  return count;
}

std::optional<std::int64_t> count_amd_gpus() {
  static const std::optional<std::int64_t> count = ask_amd_smi();
  return count;
}

}  // namespace tunewright
