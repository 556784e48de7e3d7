#pragma once

#include <span>

#include "tunewright/scheduler.h"

// What the schedulers that pause and promote trials share.
namespace tunewright {

inline constexpr Scheduler::Traits kPromotingTraits{
    .limits_running_only = true, .stops_early = true, .resumes_first = true};

enum class CheckpointAge : std::uint8_t {
  kNone,   // the trial could not be resumed
  kStale,  // a resume would repeat steps
  kFresh,
};

// For the trial whose result is being judged.
CheckpointAge checkpoint_age(const TrialView& view, TrialId trial, const Map& result);

// Once nothing runs and no trial is to come, the paused ones among these will never be promoted.
bool is_winding_up(const TrialView& view);
Choice stop_paused(const TrialView& view, std::span<const TrialId> trials);

}  // namespace tunewright
