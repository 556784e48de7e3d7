#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "model/recommendation.h"

namespace tunewright {

// Ranks a study's ended trials when asked, so that `tell` does not pay for it. Infinite values are
// ranked only where there are no finite ones.
class StudyRanking {
 public:
  explicit StudyRanking(RankingRules rules) : leaders_(std::move(rules)) {}

  [[nodiscard]] const RankingRules& rules() const { return leaders_.rules(); }
  // Returns the trial as a candidate.
  const Candidate& add(const Trial& ended);

  std::optional<Ranked> best();
  [[nodiscard]] std::optional<Recommendation> recommendation();  // without the config
  [[nodiscard]] std::vector<TrialId> pareto_front() const;

 private:
  [[nodiscard]] RankingRules with_infinities() const;

  std::vector<Candidate> candidates_;
  std::vector<Measurement> measurements_;  // one for each candidate
  std::optional<Winner> winner_;
  std::size_t weighed_ = 0;  // how many of the measurements `winner_` is from
  Leaders leaders_;
  std::size_t ranked_ = 0;  // how many of the candidates `leaders_` has seen
};

}  // namespace tunewright
