#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tunewright/trial.h"
#include "tunewright/value.h"

namespace tunewright {

// Something that the owner of a run asks of it while it goes on.
struct Request {
  enum class Action : std::uint8_t { kStopRun, kStopTrial, kPause, kUnpause, kAdd, kSet };

  std::string id;  // unique, and in the order of sending
  Action action = Action::kStopRun;
  std::optional<TrialId> trial;  // for kAdd, the one whose config was changed, if any
  // For kAdd, a partial config. For kSet, some of the keys in `setting`.
  Map arguments;
  std::string sender;  // as "alice on login1"
  double unix_time = 0;
};

// What a request of kind kSet may change. For the first three, null is no limit.
namespace setting {
inline constexpr const char* kSamples = "num_samples";
inline constexpr const char* kTimeBudget = "time_budget_s";
inline constexpr const char* kConcurrency = "max_concurrent";
inline constexpr const char* kStopper = "stopper";  // a description, whose name may be "none"
inline constexpr const char* kRanges = "ranges";    // by flat key, each domain's description
}  // namespace setting

// As "pause trial 3" or "set samples to 50".
std::string describe(const Request& request);
// The words for the arguments of a kSet, as "samples to 50, lr to uniform(0, 1)".
std::string describe_changes(const Map& changes);
// Throws InvalidArgument unless the changes have known keys, with values that can ever be valid.
void check_changes(const Map& changes);

}  // namespace tunewright
