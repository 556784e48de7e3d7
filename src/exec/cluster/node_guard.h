#pragma once

#include <optional>
#include <set>
#include <utility>

#include "exec/executor.h"

// What an agent does for its node's sake, without being told.
namespace tunewright {

// Suspends a node's trials while the driver cannot be heard, since it may be starting them
// elsewhere. The driver waits for that long after its last pulse before it does.
class Fence {
 public:
  explicit Fence(double silence_s) : silence_s_(silence_s) {}

  // A pulse that a partition has held up lifts nothing: what counts is when it was sent.
  void hear(double sent_at, double now);
  [[nodiscard]] bool is_cut_off(double now) const { return now > deadline_.value_or(now); }
  // Call it often.
  void enforce(const Executor& executor, double now);

 private:
  double silence_s_;
  std::optional<double> deadline_;
  double clock_offset_ = 0;  // this node's clock minus the driver's, from the quickest pulse
  double heard_at_ = 0;
  std::set<ProcessId> suspended_;
};

// If this share of the memory is in use: the trial that has most of it, and its failure.
std::optional<std::pair<TrialId, Failure>> find_memory_hog(const Executor& executor, double share);

}  // namespace tunewright
