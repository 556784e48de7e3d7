#include "analysis/population.h"

#include <algorithm>
#include <limits>
#include <set>

namespace tunewright::analysis {

const TrialTimeline& Population::timeline(TrialId trial) {
  auto found = timelines_.find(trial);
  if (found == timelines_.end()) {
    found = timelines_.emplace(trial, frame_.timeline(trial, metric_)).first;
  }
  return found->second;
}

std::optional<Population::HistoryPosition> Population::origin(
    const TrialTimeline::ConfigSpan& span) {
  const TrialId owner = span.checkpoint ? span.checkpoint->owner : kNoTrial;
  if (owner < 0 || owner >= std::ssize(frame_.rows())) {
    return std::nullopt;
  }
  const auto& saved_at = timeline(owner).saved_at;
  const auto saved = saved_at.find(span.checkpoint->index);
  return saved == saved_at.end() ? std::nullopt
                                 : std::optional(HistoryPosition{owner, saved->second});
}

std::vector<Population::TrialPoint> Population::ancestry(TrialId trial) {
  std::vector<TrialPoint> results;
  std::set<std::pair<TrialId, std::int64_t>> visited;  // a damaged store could form a loop
  std::optional<HistoryPosition> place =
      HistoryPosition{trial, std::numeric_limits<std::int64_t>::max()};
  while (place && visited.emplace(place->trial, place->position).second) {
    const TrialTimeline& own = timeline(place->trial);
    const auto end =
        std::ranges::upper_bound(own.points, place->position, {}, &TrialTimeline::Point::position);
    if (end == own.points.begin()) {
      break;
    }
    std::size_t span = (end - 1)->span;
    while (span > 0 && !own.configs[span].donor) {
      --span;
    }
    for (auto point = end; point != own.points.begin() && (point - 1)->span >= span; --point) {
      results.push_back({place->trial, *(point - 1)});
    }
    place = origin(own.configs[span]);
  }
  std::ranges::reverse(results);
  return results;
}

}  // namespace tunewright::analysis
