#include "analysis/ranking.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "store/journal_fixture.h"

namespace tunewright::testing {
namespace {

using ::testing::ElementsAre;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
const Objective kLowLoss{"loss", Mode::kMin};
const Objective kHighLoss{"loss", Mode::kMax};

class RankingTest : public ScratchTest {
 protected:
  Experiment experiment_of(const std::vector<std::vector<double>>& curves) {
    {
      Store store(directory);
      for (const std::vector<double>& curve : curves) {
        store.commit(whole_trial(store.trial_count(), curve));
      }
    }
    return Experiment(directory);
  }
  static std::vector<TrialId> all_of(const Experiment& experiment) {
    std::vector<TrialId> trials(experiment.size());
    std::iota(trials.begin(), trials.end(), 0);
    return trials;
  }
};

TEST_F(RankingTest, P36_NanIsWorstAndInfinityIsANumberInEveryOrder) {
  const Experiment experiment = experiment_of({{kNan}, {0.3}, {kInfinity}, {0.2}});
  std::vector<TrialId> order = all_of(experiment);
  do {
    for (const Scope scope : {Scope::kLast, Scope::kBest, Scope::kMean}) {
      EXPECT_EQ(best_trial(experiment, order, {kLowLoss, scope, false}), 3);
      EXPECT_EQ(best_trial(experiment, order, {kHighLoss, scope, false}), 2);
      EXPECT_EQ(best_trial(experiment, order, {kHighLoss, scope, true}), 1);
    }
  } while (std::ranges::next_permutation(order).found);
  EXPECT_EQ(best_trial(experiment, std::vector<TrialId>{0, 2}, {kLowLoss, Scope::kLast, false}), 2);
}

TEST_F(RankingTest, P36_WithOnlyNanThereIsNoBest) {
  const Experiment experiment = experiment_of({{kNan}, {kNan, kNan}, {}});
  EXPECT_FALSE(best_trial(experiment, all_of(experiment), {kLowLoss, Scope::kLast, false}));
  EXPECT_FALSE(best_step(experiment, all_of(experiment), kHighLoss));
}

TEST_F(RankingTest, TiesGoToTheEarlierTrial) {
  const Experiment experiment = experiment_of({{2}, {1}, {1}});
  EXPECT_EQ(best_trial(experiment, all_of(experiment), {kLowLoss}), 1);
}

TEST_F(RankingTest, EachScopeSummarisesItsOwnPart) {
  const Experiment experiment = experiment_of({{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, {kNan, 2, 1}});
  const Map expected{{"max", 11.0},  {"min", 1.0},        {"avg", 6.0},
                     {"last", 11.0}, {"last-5-avg", 9.0}, {"last-10-avg", 6.5}};
  EXPECT_EQ(metric_analysis(experiment, 0)["loss"], Value(expected));
  EXPECT_EQ(metric_analysis(experiment, 1).number("loss/max"), 2);
  EXPECT_EQ(parse_scope("last-10-avg"), Scope::kMeanOfLast10);
  EXPECT_THROW(parse_scope("best"), InvalidArgument);
}

TEST_F(RankingTest, P39_TheBestStepBringsItsOwnConfigAndCheckpoint) {
  {
    Store store(directory);
    for (const std::vector<double>& curve : {std::vector{0.5, 0.1, 0.4}, {0.3, 0.3, 0.2}}) {
      const TrialId trial = store.trial_count();
      store.commit(Facts{created(trial), started(trial)});
      for (std::int64_t step = 1; step <= 3; ++step) {
        store.commit(Facts{{trial, 0, fact::Reconfigured{plan_of(trial, {{"x", step}})}},
                           reported(trial, step, {{"loss", curve[step - 1]}}),
                           saved(trial, step - 1, step)});
      }
    }
    store.commit(Facts{discarded(0, 0)});
  }
  const Experiment experiment(directory);
  EXPECT_EQ(best_trial(experiment, all_of(experiment), {kLowLoss}), 1);
  const BestStep best = best_step(experiment, all_of(experiment), kLowLoss).value();
  EXPECT_EQ(best.trial, 0);
  EXPECT_EQ(best.step.position, 2);
  EXPECT_EQ(best.step.plan->config, (Map{{"x", 2}}));
  EXPECT_EQ(best.checkpoint.value().path, "t0/checkpoint_1");
  EXPECT_FALSE(best_step(experiment, all_of(experiment), kHighLoss).value().checkpoint);
}

TEST_F(RankingTest, P45_TheFrontEqualsBruteForce) {
  constexpr std::size_t kTrials = 80;
  const std::vector<Objective> objectives{{"a", Mode::kMax}, {"b", Mode::kMin}, {"c", Mode::kMin}};
  std::mt19937 random(45);
  std::vector<std::vector<int>> scores;
  {
    Store store(directory);
    for (TrialId trial = 0; scores.size() < kTrials; ++trial) {
      const int a = static_cast<int>(random() % 9);
      const int b = a + static_cast<int>(random() % 4);
      const int c = static_cast<int>(random() % 9);
      scores.push_back({a, -b, -c});
      store.commit(
          Facts{created(trial), reported(trial, 1, {{"a", a}, {"b", b}, {"c", c}}), ended(trial)});
    }
  }
  const Experiment experiment(directory);
  for (std::size_t count = 1; count <= objectives.size(); ++count) {
    std::vector<TrialId> expected = all_of(experiment);
    std::erase_if(expected, [&](TrialId trial) {
      return std::ranges::any_of(scores, [&](const std::vector<int>& rival) {
        const auto own = scores[trial].begin();
        return std::equal(own, own + count, rival.begin(), std::less_equal()) &&
               !std::equal(own, own + count, rival.begin());
      });
    });
    EXPECT_EQ(pareto_front(experiment, all_of(experiment), std::span(objectives).first(count)),
              expected);
  }
}

TEST_F(RankingTest, P45_OnlyCompletedTrialsAreOnTheFront) {
  Store store(directory);
  store.commit(whole_trial(0, {0}, EndReason::kScheduler));
  store.commit(whole_trial(1, {0, 0, 0}, EndReason::kFailed));
  store.commit(whole_trial(2, {0, 0}, EndReason::kTimeBudget));
  store.commit(whole_trial(3, {kNan}));
  store.commit(whole_trial(4, {5, 5}, EndReason::kScheduler));
  store.commit(whole_trial(5, {7}, EndReason::kCondition));
  const auto front = [&] {
    const Experiment experiment(directory);
    return pareto_front(experiment, all_of(experiment), std::vector{kLowLoss});
  };
  EXPECT_THAT(front(), ElementsAre(5));
  store.set_definition({{"scheduler", Map{{"time_attr", "training_iteration"}, {"max_t", 2}}}});
  EXPECT_THAT(front(), ElementsAre(4));
}

}  // namespace
}  // namespace tunewright::testing
