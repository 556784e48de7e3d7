#pragma once

#include "model/record.h"
#include "tunewright/searcher.h"

namespace tunewright {

// What a trial's end tells a searcher.
constexpr Observation::State observed_as(EndReason reason) {
  switch (reason) {
    case EndReason::kReturned:
    case EndReason::kCondition:
      return Observation::State::kCompleted;
    case EndReason::kScheduler:
      return Observation::State::kStopped;
    case EndReason::kFailed:
    case EndReason::kTimedOut:
      return Observation::State::kFailed;
    default:
      return Observation::State::kAbandoned;
  }
}

}  // namespace tunewright
