#include "driver/study_ranking.h"

#include <utility>

namespace tunewright {

const Candidate& StudyRanking::add(const Trial& ended) {
  measurements_.push_back(measure(rules(), ended, true));
  return candidates_.emplace_back(candidate_of(rules(), ended));
}

std::optional<Recommendation> StudyRanking::recommendation() {
  if (std::exchange(weighed_, measurements_.size()) != measurements_.size()) {
    winner_ = recommend(measurements_, rules().objectives.front());
  }
  return winner_ ? std::optional(winner_->recommendation) : std::nullopt;
}

std::optional<Ranked> StudyRanking::best() {
  for (; ranked_ < candidates_.size(); ++ranked_) {
    leaders_.add(candidates_[ranked_]);
  }
  const std::optional<Ranked> finite = leaders_.best();
  return finite ? finite : best_of(with_infinities(), candidates_);
}

std::vector<TrialId> StudyRanking::pareto_front() const {
  const std::vector<TrialId> finite = tunewright::pareto_front(rules(), candidates_);
  return finite.empty() ? tunewright::pareto_front(with_infinities(), candidates_) : finite;
}

RankingRules StudyRanking::with_infinities() const {
  RankingRules relaxed = rules();
  relaxed.finite_only = false;
  return relaxed;
}

}  // namespace tunewright
