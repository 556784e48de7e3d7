#include "analysis/population.h"

#include <algorithm>
#include <limits>
#include <set>

namespace tunewright::analysis {

const TrialTimeline& Population::course(TrialId trial) {
  auto found = courses_.find(trial);
  if (found == courses_.end()) {
    found = courses_.emplace(trial, survey_.course(trial, metric_)).first;
  }
  return found->second;
}

std::optional<Population::Place> Population::origin(const TrialTimeline::ConfigSpan& era) {
  const TrialId owner = era.checkpoint ? era.checkpoint->owner : kNoTrial;
  if (owner < 0 || owner >= std::ssize(survey_.rows())) {
    return std::nullopt;
  }
  const auto& saved_at = course(owner).saved_at;
  const auto saved = saved_at.find(era.checkpoint->index);
  return saved == saved_at.end() ? std::nullopt : std::optional(Place{owner, saved->second});
}

std::vector<Population::Moment> Population::ancestry(TrialId trial) {
  std::vector<Moment> moments;
  std::set<std::pair<TrialId, std::int64_t>> visited;  // a damaged store could form a loop
  std::optional<Place> place = Place{trial, std::numeric_limits<std::int64_t>::max()};
  while (place && visited.emplace(place->trial, place->position).second) {
    const TrialTimeline& own = course(place->trial);
    const auto end =
        std::ranges::upper_bound(own.marks, place->position, {}, &TrialTimeline::Mark::position);
    if (end == own.marks.begin()) {
      break;
    }
    std::size_t era = (end - 1)->era;
    while (era > 0 && !own.eras[era].donor) {
      --era;
    }
    for (auto mark = end; mark != own.marks.begin() && (mark - 1)->era >= era; --mark) {
      moments.push_back({place->trial, *(mark - 1)});
    }
    place = origin(own.eras[era]);
  }
  std::ranges::reverse(moments);
  return moments;
}

}  // namespace tunewright::analysis
