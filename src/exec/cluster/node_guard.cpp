#include "exec/cluster/node_guard.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "os/hardware.h"
#include "os/process_tree.h"

namespace tunewright {
namespace {

// Far more than two machines' clocks drift apart, in seconds per second.
constexpr double kClockDrift = 1e-3;
constexpr double kGibibyte = 1 << 30;

std::map<TrialId, std::vector<Descendant>> processes_of_trials(const Executor& executor) {
  const std::map<TrialId, ProcessId> supervisors = executor.supervisors();
  std::vector<ProcessId> roots(supervisors.size());
  std::ranges::transform(supervisors, roots.begin(), [](const auto& each) { return each.second; });
  std::vector<std::vector<Descendant>> trees = list_descendants(roots);
  std::map<TrialId, std::vector<Descendant>> processes;
  for (const auto& [trial, supervisor] : supervisors) {
    processes.emplace(trial, std::move(trees[processes.size()]));
  }
  return processes;
}

}  // namespace

void Fence::hear(double sent_at, double now) {
  const double drifted = clock_offset_ + (kClockDrift * (now - std::exchange(heard_at_, now)));
  clock_offset_ = deadline_ ? std::min(drifted, now - sent_at) : now - sent_at;
  deadline_ = sent_at + clock_offset_ + silence_s_;
}

// Supervisors go on running, so that they still end their trials if this agent is killed.
void Fence::enforce(const Executor& executor, double now) {
  if (!is_cut_off(now)) {
    for (const ProcessId process : std::exchange(suspended_, {})) {
      set_suspended(process, false);
    }
    return;
  }
  for (const auto& [trial, processes] : processes_of_trials(executor)) {
    for (const Descendant& process : processes) {
      if (suspended_.insert(process.id).second) {
        set_suspended(process.id, true);
      }
    }
  }
}

std::optional<std::pair<TrialId, Failure>> find_memory_hog(const Executor& executor, double share) {
  const double used = share_of_memory_in_use(MachineView::of_this_process());
  if (used < share) {
    return std::nullopt;
  }
  std::pair<double, TrialId> largest;
  for (const auto& [trial, processes] : processes_of_trials(executor)) {
    double bytes = 0;
    for (const Descendant& process : processes) {
      bytes += process.anonymous_bytes;
    }
    largest = std::max(largest, {bytes, trial});
  }
  if (largest.first == 0) {
    return std::nullopt;
  }
  return std::pair(largest.second,
                   Failure{.kind = Failure::Kind::kCrashed,
                           .message = fmt::format(
                               "killed for want of memory: {:.0f}% of its node's was in use, and "
                               "it was the largest trial there, with {:.1f} GiB",
                               100 * used, largest.first / kGibibyte)});
}

}  // namespace tunewright
