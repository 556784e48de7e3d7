#pragma once

#include "model/record.h"
#include "tunewright/searcher.h"

namespace tunewright {

// The state in which a searcher observes a trial that ended for this reason.
constexpr Observation::State observed_as(EndReason reason) {
  switch (reason) {
    case EndReason::kReturned:
    case EndReason::kCondition:
      return Observation::State::kCompleted;
    case EndReason::kScheduler:
    case EndReason::kRequested:
      return Observation::State::kStopped;
    case EndReason::kFailed:
    case EndReason::kTimedOut:
      return Observation::State::kFailed;
    default:
      return Observation::State::kAbandoned;
  }
}

}  // namespace tunewright
