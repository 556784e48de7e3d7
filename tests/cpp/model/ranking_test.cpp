#include "model/ranking.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace tunewright {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const RankingRules kLowestLoss{.objectives = {{"loss", Mode::kMin}}};

std::vector<Candidate> candidates_from(const RankingRules& rules, const std::vector<Map>& results) {
  std::vector<Candidate> candidates;
  for (const Map& result : results) {
    candidates.push_back(candidate_of(rules, std::ssize(candidates), result));
  }
  return candidates;
}

std::vector<Candidate> with_losses(const std::vector<double>& losses) {
  std::vector<Candidate> candidates;
  for (const double loss : losses) {
    candidates.push_back({.trial = std::ssize(candidates), .values = {loss}});
  }
  return candidates;
}

std::vector<TrialId> order_of(const RankingRules& rules, std::span<const Candidate> candidates) {
  std::vector<TrialId> trials;
  for (const Ranked& each : rank(rules, candidates, candidates.size())) {
    trials.push_back(each.trial);
  }
  return trials;
}

TEST(RankingRulesTest, TiesGoToTheLowerNumberAndOnlyFiniteValuesAreRanked) {
  std::vector<Candidate> candidates = with_losses({NAN, 2, -INFINITY, 1, INFINITY, 1});
  std::ranges::reverse(candidates);
  RankingRules rules = kLowestLoss;
  EXPECT_THAT(order_of(rules, candidates), ElementsAre(3, 5, 1));
  rules.finite_only = false;
  EXPECT_THAT(order_of(rules, candidates), ElementsAre(2, 3, 5, 1, 4));
  rules.objectives[0].mode = Mode::kMax;
  EXPECT_THAT(order_of(rules, candidates), ElementsAre(4, 1, 3, 5, 2));
}

TEST(RankingRulesTest, RepeatsRankByTheMeanOfThoseThatDidNotFail) {
  RankingRules rules = kLowestLoss;
  rules.repeat = 3;
  std::vector<Candidate> candidates = with_losses({9, 0, 9, 5, NAN, 3, 0, 7, 7, 8, 8, 8});
  for (const int failed : {6, 9, 10, 11}) {
    candidates[failed].has_failed = true;
  }
  EXPECT_THAT(order_of(rules, candidates), ElementsAre(5, 3, 1, 0, 2, 7, 8, 9, 10, 11));
  EXPECT_EQ(best_of(rules, candidates), (Ranked{.trial = 5, .value = 4, .repeats = 2}));
}

TEST(RankingRulesTest, ConstraintsJudgeTheMeanOfRepeats) {
  RankingRules rules = kLowestLoss;
  rules.constraints = ResultConstraints(std::vector<std::string>{"time <= 20"});
  const std::vector<Map> results = {{{"loss", 1}, {"time", 19}},
                                    {{"loss", 1}, {"time", 40}},
                                    {{"loss", 2}, {"time", 21}},
                                    {{"loss", 3}, {"time", 10}},
                                    {{"loss", 0}}};
  EXPECT_THAT(order_of(rules, candidates_from(rules, results)), ElementsAre(0, 3));
  rules.repeat = 2;
  EXPECT_THAT(order_of(rules, candidates_from(rules, results)), ElementsAre(2, 3));
}

TEST(RankingRulesTest, TheFrontHoldsCompletedFeasibleTrialsWithFiniteValues) {
  RankingRules rules{.objectives = {{"loss", Mode::kMin}, {"speed", Mode::kMax}}};
  const std::vector<Candidate> candidates = {{.trial = 0, .values = {1, 1}},
                                             {.trial = 1, .values = {2, 1}},
                                             {.trial = 2, .values = {3, 5}},
                                             {.trial = 3, .values = {3, 5}},
                                             {.trial = 4, .values = {INFINITY, 9}},
                                             {.trial = 5, .values = {0, NAN}},
                                             {.trial = 6, .values = {0, 9}, .is_feasible = false},
                                             {.trial = 7, .values = {0, 9}, .is_completed = false}};
  EXPECT_THAT(pareto_front(rules, candidates), ElementsAre(0, 2, 3));
  EXPECT_THAT(pareto_front(rules, {}), IsEmpty());
  rules.repeat = 2;
  EXPECT_THAT(pareto_front(rules, candidates), ElementsAre(0, 2));
}

TEST(RankingRulesTest, LeadersAgreeWithRankingAllTrialsInWhateverOrderTheyEnd) {
  std::mt19937 random(1);
  const std::vector<double> values = {NAN, INFINITY, -INFINITY, 0, 1, 1, 2, 3, 4, 5, 6};
  for (int round = 0; round < 60; ++round) {
    RankingRules rules = kLowestLoss;
    rules.repeat = 1 + (round % 3);
    std::vector<Candidate> all;
    for (TrialId trial = 0; trial < 31; ++trial) {
      all.push_back({.trial = trial,
                     .values = {values[random() % values.size()]},
                     .is_feasible = rules.repeat > 1 || random() % 5 > 0,
                     .has_failed = random() % 5 == 0});
    }
    std::ranges::shuffle(all, random);
    Leaders leaders(rules, 4);
    for (std::size_t ended = 1; ended <= all.size(); ++ended) {
      leaders.add(all[ended - 1]);
      ASSERT_EQ(rank(rules, leaders.kept(), 4), rank(rules, std::span(all).first(ended), 4));
    }
    EXPECT_LE(std::ssize(leaders.kept()), (4 * rules.repeat) + 1);
  }
}

}  // namespace
}  // namespace tunewright
