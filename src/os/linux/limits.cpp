#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <string_view>
#include <tuple>

#include "os/layer.h"
#include "os/linux/procfs.h"
#include "os/open_file.h"

namespace tunewright {
namespace {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(separator), text.size());
    parts.emplace_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return parts;
}

bool list_contains(std::string_view comma_separated, std::string_view word) {
  const std::vector<std::string> words = split(comma_separated, ',');
  return std::ranges::find(words, word) != words.end();
}

// The number that the text starts with. 0 for "max" and for no text, which mean no limit.
double leading_number(const std::string& text) { return std::strtod(text.c_str(), nullptr); }

// The size of a list such as "0-3,8".
double count_cpus(const std::string& list) {
  double count = 0;
  for (const std::string& range : split(list.substr(0, list.find('\n')), ',')) {
    const std::vector<std::string> ends = split(range, '-');
    count += ends.empty() ? 0 : leading_number(ends.back()) - leading_number(ends.front()) + 1;
  }
  return count;
}

// The process's group in the hierarchy that has the controller, or in version 2's if that is empty.
std::optional<std::string> find_group(const MachineView& view, std::string_view controller) {
  for (const std::string& line : split(read_small_file(view.root + "/proc/self/cgroup"), '\n')) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(':', first);
    const std::string controllers = line.substr(first, second - first);
    if (controller.empty() ? controllers.empty() : list_contains(controllers, controller)) {
      return line.substr(second + 1);
    }
  }
  return std::nullopt;
}

// The folders of the process's control group and of its parents, in either version.
std::vector<std::string> find_group_folders(const MachineView& view, std::string_view controller) {
  constexpr std::size_t kMinFields = 10;
  std::vector<std::string> folders;
  for (const std::string& line : split(read_small_file(view.root + "/proc/self/mountinfo"), '\n')) {
    const std::vector<std::string> fields = split(line, ' ');
    const std::string type = fields.size() < kMinFields ? "" : fields[fields.size() - 3];
    if (type != "cgroup2" && (type != "cgroup" || !list_contains(fields.back(), controller))) {
      continue;
    }
    const std::string group = find_group(view, type == "cgroup" ? controller : "").value_or("");
    // In a container, the mount often shows only the container's own part of the hierarchy.
    const std::string shown = fields[3] == "/" ? "" : fields[3];
    std::string folder = view.root + fields[4];
    folders.push_back(folder);
    for (const std::string& part :
         split(group.starts_with(shown + "/") ? group.substr(shown.size() + 1) : "", '/')) {
      folders.push_back(folder += "/" + part);
    }
  }
  return folders;
}

}  // namespace

std::int64_t layer::count_usable_cpus() {
  // One cpu_set_t covers only 1,024 CPUs.
  std::array<cpu_set_t, 16> sets{};
  if (sched_getaffinity(0, sizeof(sets), sets.data()) != 0) {
    return std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
  }
  return CPU_COUNT_S(sizeof(sets), sets.data());
}

std::vector<std::pair<double, std::string>> layer::cpu_limits(const MachineView& view) {
  std::vector<std::pair<double, std::string>> limits;
  for (const std::string& folder : find_group_folders(view, "cpuset")) {
    for (const char* file : {"/cpuset.cpus.effective", "/cpuset.cpus"}) {
      limits.emplace_back(count_cpus(read_small_file(folder + file)), "cgroup cpuset");
    }
  }
  const auto add_quota = [&](const std::string& quota, const std::string& period) {
    if (leading_number(quota) > 0 && leading_number(period) > 0) {
      limits.emplace_back(std::max(std::floor(leading_number(quota) / leading_number(period)), 1.0),
                          "cgroup quota");
    }
  };
  for (const std::string& folder : find_group_folders(view, "cpu")) {
    const std::string both = read_small_file(folder + "/cpu.max");
    add_quota(both, both.substr(both.find(' ') + 1));
    add_quota(read_small_file(folder + "/cpu.cfs_quota_us"),
              read_small_file(folder + "/cpu.cfs_period_us"));
  }
  return limits;
}

std::vector<double> layer::memory_limits(const MachineView& view) {
  std::vector limits{1024 *
                     read_labelled_number(view.root + "/proc/meminfo", "MemTotal:").value_or(0)};
  for (const std::string& folder : find_group_folders(view, "memory")) {
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
      limits.push_back(leading_number(read_small_file(folder + file)));
    }
  }
  return limits;
}

double share_of_memory_in_use(const MachineView& view) {
  const auto read = [](const std::string& file, std::string_view label) {
    return read_labelled_number(file, label).value_or(0);
  };
  const std::string system = view.root + "/proc/meminfo";
  const double total = read(system, "MemTotal:");
  double share = total > 0 ? 1 - (read(system, "MemAvailable:") / total) : 0;
  for (const std::string& folder : find_group_folders(view, "memory")) {
    // The files and the counters' prefix, in each version of control groups.
    for (const auto& [limit_file, usage_file, prefix] :
         {std::tuple("/memory.max", "/memory.current", ""),
          std::tuple("/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_")}) {
      const double limit = leading_number(read_small_file(folder + limit_file));
      if (limit > 0 && limit < total * 1024) {
        const std::string counters = folder + "/memory.stat";
        const double cached = read(counters, std::string(prefix) + "inactive_file") +
                              read(counters, std::string(prefix) + "active_file");
        const double used = leading_number(read_small_file(folder + usage_file)) - cached;
        share = std::max(share, used / limit);
      }
    }
  }
  return share;
}

}  // namespace tunewright
