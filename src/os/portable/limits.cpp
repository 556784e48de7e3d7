#include <unistd.h>

#include <algorithm>

#include "os/layer.h"

namespace tunewright {

std::int64_t layer::count_usable_cpus() { return std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L); }

std::vector<std::pair<double, std::string>> layer::cpu_limits(const MachineView& /*view*/) {
  return {};
}

std::vector<double> layer::memory_limits(const MachineView& /*view*/) {
  return {static_cast<double>(sysconf(_SC_PHYS_PAGES)) *
          static_cast<double>(sysconf(_SC_PAGESIZE))};
}

double share_of_memory_in_use(const MachineView& /*view*/) { return 0; }

}  // namespace tunewright
