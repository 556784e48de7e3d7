#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/random.h"
#include "base/values.h"
#include "schedule/bench.h"
#include "schedule/point_counter.h"

namespace tunewright {
namespace {

// Running trials that were never added.
Bench median(const Map& changes = {}, int trials = 3) {
  Map options{{"grace_period", 0}, {"min_samples_required", 1}};
  deep_merge(options, changes);
  Bench bench("median_stopping_rule", options);
  while (trials-- > 0) {
    bench.add_unannounced();
  }
  return bench;
}

Bench with_two_finished(const Map& changes = {}) {
  Bench bench = median(changes);
  warm_up(bench);
  bench.complete(kA, 10, 1000);
  bench.complete(kB, 10, 1000);
  return bench;
}

TEST(Median, MED_1_JudgesByTheBestScore) {
  Bench bench = median();
  warm_up(bench);
  bench.complete(kA, 10, 1000);
  EXPECT_EQ(bench.report(kB, 5, 450), kContinue);
  EXPECT_EQ(bench.report(kB, 6, 0), kContinue);
  EXPECT_EQ(bench.report(kB, 10, 450), kStop);
}

TEST(Median, MED_2_PeersMustHaveComeAsFar) {
  Bench bench = median();
  warm_up(bench);
  EXPECT_EQ(bench.report(kB, 100, 0), kContinue);
  bench.complete(kA, 101, 1000);
  EXPECT_EQ(bench.report(kB, 101, 0), kStop);
}

TEST(Median, MED_3_GracePeriod) {
  Bench bench = with_two_finished({{"grace_period", 2.5}});
  EXPECT_EQ(bench.report(kC, 1, 10), kContinue);
  EXPECT_EQ(bench.report(kC, 2, 10), kContinue);
  EXPECT_EQ(bench.report(kC, 3, 10), kStop);
}

TEST(Median, MED_4_NeedsEnoughPeers) {
  Bench bench = median({{"min_samples_required", 2}});
  warm_up(bench);
  bench.complete(kA, 10, 1000);
  EXPECT_EQ(bench.report(kC, 5, 10), kContinue);
  bench.complete(kB, 5, 1000);
  EXPECT_EQ(bench.report(kC, 5, 10), kStop);
}

TEST(Median, MED_5_EvenCountTakesTheMeanOfTheMiddleTwo) {
  Bench bench = with_two_finished();
  EXPECT_EQ(bench.report(kC, 1, 260), kContinue);
  EXPECT_EQ(bench.report(kC, 2, 260), kStop);
}

TEST(Median, MED_6_SoftStopPausesOnce) {
  Bench bench = with_two_finished({{"hard_stop", false}});
  EXPECT_EQ(bench.report(kC, 1, 260), kContinue);
  EXPECT_EQ(bench.report(kC, 2, 260), kPause);
  EXPECT_EQ(bench.choose(), kC);
  EXPECT_EQ(bench.report(kC, 3, 0), kContinue);
}

void expect_medians_on_other_keys(const char* metric, const char* mode, double sign) {
  Bench bench = median({{"time_attr", "training_iteration"}, {"metric", metric}, {"mode", mode}});
  warm_up(bench, sign);
  bench.complete(kA, 10, sign * 1000);
  EXPECT_EQ(bench.report(kB, 5, sign * 450), kContinue);
  EXPECT_EQ(bench.report(kB, 6, 0), kContinue);
  EXPECT_EQ(bench.report(kB, 10, 0), kStop);
}

TEST(Median, MED_7_OtherKeys) { expect_medians_on_other_keys("neg_mean_loss", "max", 1); }
TEST(Median, MED_8_Minimising) { expect_medians_on_other_keys("mean_loss", "min", -1); }

TEST(Median, NAN_1_OddValues) {
  Bench bench("median_stopping_rule");
  bench.add_running(3);
  EXPECT_NO_THROW(report_odd_values(bench));
  EXPECT_NO_THROW(end_with_odd_values(bench));
}

TEST(Median, ARepeatedLastResultIsNotCountedTwice) {
  Bench bench = median();
  bench.report(kA, 1, 0);
  bench.report(kA, 2, 90);
  bench.complete(kA, 2, 90);
  EXPECT_EQ(bench.report(kB, 2, 50), kContinue);  // the average is 45, not 60
}

TEST(Median, PeersWithoutAnAverageAreDropped) {
  Bench bench = median({}, 5);
  bench.report(0, 1, kNaN);
  bench.report(1, 9, 1000);  // nothing up to time 1
  EXPECT_EQ(bench.report(2, 1, 5), kContinue);
  EXPECT_EQ(bench.report(3, 1, 6), kContinue);
  EXPECT_EQ(bench.report(4, 1, 5.4), kStop);
}

TEST(Median, P36_OnlyNaNLosesButAFirstNaNIsForgiven) {
  Bench bench = median({{"grace_period", 2}});
  bench.report(kA, 2, -kInf);
  bench.report(kB, 1, kNaN);
  EXPECT_EQ(bench.report(kB, 2, 1), kContinue);
  EXPECT_EQ(bench.report(kC, 2, kNaN), kStop);
}

TEST(Median, YieldsToAWaitingTrialWhileItHasTooFewPeers) {
  Bench bench = median({{"min_time_slice", 2}}, 1);
  bench.add();
  EXPECT_EQ(bench.report(kA, 1, 0), kPause);
  EXPECT_EQ(bench.report(kA, 3, 0), kContinue);
  EXPECT_EQ(bench.report(kA, 3.5, 0), kPause);
}

using History = std::vector<std::pair<double, double>>;

// The rule as it is written, visiting every result.
bool loses(const std::map<TrialId, History>& histories, TrialId trial, double time, double grace) {
  std::vector<double> averages;
  double best = kNaN;
  for (const auto& [peer, history] : histories) {
    double sum = 0;
    double count = 0;
    for (const auto& [at, score] : history) {
      best = peer == trial ? std::fmax(best, score) : best;
      if (at >= grace && at <= time && !std::isnan(score)) {
        sum += score;
        ++count;
      }
    }
    if (peer != trial && history.back().first >= time && !std::isnan(sum / count)) {
      averages.push_back(sum / count);
    }
  }
  std::sort(averages.begin(), averages.end());
  const std::size_t size = averages.size();
  return time >= grace && size > 0 &&
         (std::isnan(best) || best < std::midpoint(averages[(size - 1) / 2], averages[size / 2]));
}

TEST(Median, AgreesWithThePlainRuleOnTiesOddValuesAndTimesThatGoBack) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    Rng rng(seed, 0);
    Bench bench = median({{"grace_period", 2}}, 0);
    std::map<TrialId, History> histories;
    int stops = 0;
    for (int i = 0; i < 200; ++i) {
      const TrialId trial = bench.add_unannounced();
      double time = 0;
      for (bool goes_on = true; goes_on && rng.chance(0.9);) {
        time += rng.chance(0.1) ? -1 : (seed % 2 == 0 ? 1 : rng.uniform(0, 2));
        const double odd = rng.chance(0.5) ? kNaN : std::copysign(kInf, rng.normal());
        const double score = rng.chance(0.05) ? odd : std::round(rng.normal() * 3);
        histories[trial].emplace_back(time, score);
        goes_on = !loses(histories, trial, time, 2);
        ASSERT_EQ(bench.report(trial, time, score), goes_on ? kContinue : kStop);
        stops += goes_on ? 0 : 1;
      }
      if (i % 70 == 0) {
        bench.reload();
      }
    }
    EXPECT_GT(stops, 10);
  }
}

TEST(PointCounter, CountsAsAScanDoes) {
  Rng rng(1, 0);
  const auto draw = [&] { return std::round(rng.normal() * 20); };
  PointCounter counter;
  std::vector<std::pair<double, double>> points;
  for (int round = 0; round < 300; ++round) {
    for (std::uint64_t left = rng.below(round % 50 == 0 ? 600 : 20); left > 0; --left) {
      const auto [x, y] = points.emplace_back(draw(), draw());
      counter.add(x, y);
    }
    const double x = draw();
    const double y = round % 30 == 0 ? kInf : draw();
    const PointCounter::Count count = counter.count(x, y);
    ASSERT_EQ(count.left, std::ranges::count_if(points, [&](auto p) { return p.first <= x; }));
    ASSERT_EQ(count.upper_left,
              std::ranges::count_if(points, [&](auto p) { return p.first <= x && p.second > y; }));
  }
}

}  // namespace
}  // namespace tunewright
