#include "schedule/asha.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "schedule/bench.h"

namespace tunewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Bench asha(const Map& options, int trials = 3) {
  Bench bench("async_hyperband", options);
  bench.add_running(trials);
  return bench;
}

Bench with_two_ended(const Map& options) {
  Bench bench = asha(options);
  warm_up(bench);
  bench.complete(kA, 10, 1000);
  bench.complete(kB, 10, 1000);
  return bench;
}

TEST(Asha, ASHA_1_StopsAtMaxT) {
  Bench bench = asha({{"max_t", 10}});
  warm_up(bench);
  bench.complete(kC, 10, 1000);
  EXPECT_EQ(bench.report(kB, 101, 0), kStop);
}

TEST(Asha, ASHA_2_GracePeriod) {
  Bench bench = with_two_ended({{"grace_period", 2.5}, {"reduction_factor", 3}});
  EXPECT_EQ(bench.report(kC, 1, 10), kContinue);
  EXPECT_EQ(bench.report(kC, 2, 10), kContinue);
  EXPECT_EQ(bench.report(kC, 3, 10), kStop);
}

TEST(Asha, ASHA_3_BracketsWithoutRungs) {
  Bench bench = asha({{"max_t", 10}, {"brackets", 10}}, 10);
  for (TrialId trial = 0; trial < 10; ++trial) {
    EXPECT_EQ(bench.report(trial, 10, -2), kStop);
  }
}

TEST(Asha, ASHA_4_InterpolatesTheCutoff) {
  Bench bench = with_two_ended({{"max_t", 10}, {"reduction_factor", 2}});
  EXPECT_EQ(bench.report(kC, 1, 260), kStop);
  EXPECT_EQ(bench.report(kC, 2, 260), kStop);
  Bench at_the_cutoffs = with_two_ended({{"max_t", 10}, {"reduction_factor", 2}});
  EXPECT_EQ(at_the_cutoffs.report(kC, 1, 275), kContinue);
  EXPECT_EQ(at_the_cutoffs.report(kC, 2, 325), kContinue);
}

TEST(Asha, ASHA_5_NaNRunsOnAndSetsNoCutoff) {
  Bench bench = asha({{"max_t", 10}, {"reduction_factor", 2}});
  for (int i = 0; i < 20; ++i) {
    EXPECT_EQ(bench.report(i / 10, i % 10, i < 10 ? 450 : kNaN), kContinue);
  }
  bench.complete(kA, 10, 450);
  bench.complete(kB, 10, kNaN);
  EXPECT_EQ(bench.report(kC, 1, 260), kStop);
  EXPECT_EQ(bench.report(kC, 2, 260), kStop);
  ASSERT_EQ(bench.all<effect::Warn>().size(), 1);
  EXPECT_THAT(bench.all<effect::Warn>()[0].message, HasSubstr("stop_on_nan"));
}

void expect_other_keys_to_work(const char* metric, const char* mode, double sign) {
  Bench bench = asha({{"metric", metric}, {"mode", mode}});
  warm_up(bench, sign);
  bench.complete(kA, 10, sign * 1000);
  EXPECT_EQ(bench.report(kB, 5, sign * 450), kContinue);
  EXPECT_EQ(bench.report(kB, 6, 0), kContinue);
  EXPECT_EQ(bench.report(kC, 1, 0), kStop);
}

TEST(Asha, ASHA_6_OtherKeys) { expect_other_keys_to_work("neg_mean_loss", "max", 1); }
TEST(Asha, ASHA_7_Minimising) { expect_other_keys_to_work("mean_loss", "min", -1); }

TEST(Asha, KeepsTheTopRung) {
  EXPECT_THAT(Asha({.max_t = 1000, .reduction_factor = 10}).milestones(),
              ElementsAre(1, 10, 100, 1000));
  EXPECT_EQ(Asha({.max_t = 243, .reduction_factor = 3}).milestones().back(), 243);
  EXPECT_EQ(Asha({.max_t = 0.3, .grace_period = 0.1, .reduction_factor = 3}).milestones().size(),
            2);
}

TEST(Asha, InfiniteScoresGiveACutoff) {
  Bench bench = asha({{"reduction_factor", 2}});
  bench.report(kA, 1, 1);
  bench.report(kB, 1, kInf);
  EXPECT_EQ(bench.report(kC, 1, 1e300), kStop);
  Bench low = asha({{"reduction_factor", 2}});
  low.report(kA, 1, -kInf);
  low.report(kB, 1, kInf);
  EXPECT_EQ(low.report(kC, 1, -kInf), kContinue);
}

TEST(Asha, P36_NaNNeverOutranksANumberInAnyOrder) {
  for (const char* mode : {"min", "max"}) {
    const std::array values{kNaN, 0.3, kInf, 0.2};
    std::array<std::size_t, 4> order{0, 1, 2, 3};
    do {
      Bench bench = asha({{"mode", mode}, {"reduction_factor", 2}, {"stop_on_nan", true}}, 6);
      for (TrialId trial = 0; trial < 4; ++trial) {
        const double value = values[order[static_cast<std::size_t>(trial)]];
        EXPECT_TRUE(bench.report(trial, 1, value) == kStop || !std::isnan(value));
      }
      // The cutoff is the middle one of the three numbers.
      EXPECT_EQ(bench.report(4, 1, 0.3), kContinue);
      EXPECT_EQ(bench.report(5, 1, mode == std::string("min") ? 0.31 : 0.29), kStop);
    } while (std::next_permutation(order.begin(), order.end()));
  }
}

TEST(Asha, AClosingCallFillsNoSkippedRung) {
  Bench bench = asha({{"reduction_factor", 2}});
  bench.report(kA, 4, 100);
  bench.complete(kA, 4, 100);
  bench.report(kB, 100, 100);
  bench.complete(kB, 101, 100);
  EXPECT_EQ(bench.report(kC, 2, 0), kContinue);
  EXPECT_EQ(bench.report(kC, 64, 0), kContinue);
}

TEST(Asha, ATrialThatRunsAgainIsNotCountedTwice) {
  Bench bench = asha({{"reduction_factor", 2}});
  bench.report(kA, 1, 0);
  bench.fail(kA);
  bench.add_again(kA);
  bench.report(kA, 1, 100);
  EXPECT_EQ(bench.report(kB, 1, 1), kContinue);
}

TEST(Asha, BracketsWithMoreRungsAreLikelierByAFactorOfE) {
  // Only the first bracket has a rung at time 1, where NaN is stopped.
  constexpr int kTrials = 4000;
  Bench bench = asha({{"max_t", 16}, {"brackets", 2}, {"stop_on_nan", true}}, kTrials);
  bench.carries_out_answers = false;
  double in_first = 0;
  for (TrialId trial = 0; trial < kTrials; ++trial) {
    in_first += bench.report(trial, 1, kNaN) == kStop ? 1 : 0;
  }
  EXPECT_NEAR(in_first / kTrials, 1 / (1 + std::exp(-1)), 0.03);
}

TEST(RunningQuantile, AgreesWithSorting) {
  for (const double factor : {1.5, 2.0, 3.0, 7.0}) {
    Rng rng(3, 0);
    RunningQuantile quantile(factor);
    std::vector<double> sorted;
    for (int i = 0; i < 300; ++i) {
      const double score = std::round(rng.normal() * 10);
      quantile.add(score);
      sorted.insert(std::ranges::upper_bound(sorted, score), score);
      const double position = i * (1 - (1 / factor));
      const double low = sorted[static_cast<std::size_t>(position)];
      const double high = sorted[static_cast<std::size_t>(std::ceil(position))];
      ASSERT_NEAR(*quantile.value(), low + ((position - std::floor(position)) * (high - low)),
                  1e-9);
    }
  }
}

}  // namespace
}  // namespace tunewright
