#include "search/lookahead.h"

#include <algorithm>

namespace tunewright {
namespace {

constexpr std::int64_t kLeastWorkersToLookAhead = 8;
// The most suggestions ahead, as a share of the workers.
constexpr double kDeepestShare = 0.25;
// The load is the share of its time that the searcher would need if every suggestion were slow.
// Up to a light one, a queue of workers hardly forms. From a heavy one, the depth is greatest.
constexpr double kLightLoad = 0.5;
constexpr double kHeavyLoad = 1.5;
// The timings reflect about so many of the latest trials.
constexpr double kTimedTrials = 64;

}  // namespace

void Lookahead::on_suggested(TrialId trial, double compute_time, double now) {
  suggested_at_[trial] = now;
  slow_suggestion_ = std::max(compute_time, slow_suggestion_ * (1 - (1 / kTimedTrials)));
}

void Lookahead::on_ended(TrialId trial, double now) {
  if (const auto ended = suggested_at_.extract(trial)) {
    mean_duration_ += (now - ended.mapped() - mean_duration_) / std::min(++ended_, kTimedTrials);
  }
}

std::int64_t Lookahead::depth(std::int64_t workers) const {
  if (workers < kLeastWorkersToLookAhead || mean_duration_ <= 0) {
    return 0;
  }
  const auto count = static_cast<double>(workers);
  const double load = count * slow_suggestion_ / mean_duration_;
  const double need = std::clamp((load - kLightLoad) / (kHeavyLoad - kLightLoad), 0.0, 1.0);
  return static_cast<std::int64_t>(count * kDeepestShare * need);
}

}  // namespace tunewright
