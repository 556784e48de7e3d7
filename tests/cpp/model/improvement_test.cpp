#include "model/improvement.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "base/number_text.h"
#include "base/random.h"

namespace tunewright {
namespace {

// How many of 200 searches of 100 trials have levelled off at their ends.
int count_levelled_off(const std::function<double(int trial, double noise)>& loss) {
  int count = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Rng rng(seed);
    ImprovementTracker tracker;
    for (int trial = 0; trial < 100; ++trial) {
      tracker.add(loss(trial, rng.normal()));
    }
    count += tracker.has_levelled_off() ? 1 : 0;
  }
  return count;
}

TEST(Improvement, RecordsOfPureNoiseSeldomCount) {
  // Half of such searches set a record in their second half.
  EXPECT_GT(count_levelled_off([](int /*trial*/, double noise) { return noise; }), 135);
}

TEST(Improvement, ASteadyGainUnderNoiseCounts) {
  EXPECT_LT(count_levelled_off([](int trial, double noise) { return noise - (0.05 * trial); }), 5);
}

TEST(Improvement, GainsInTheLastDigitsDoNotCount) {
  EXPECT_EQ(
      count_levelled_off([](int trial, double /*noise*/) { return std::exp(-0.3 * trial) + 0.1; }),
      200);
}

TEST(Improvement, SmallGainsAddUpAndWhatIsNotFiniteImprovesNothing) {
  ImprovementTracker tracker(1.0);
  for (const double loss : {10.0, 9.6, 9.2, -HUGE_VAL, std::nan("")}) {
    tracker.add(loss);
  }
  EXPECT_EQ(tracker.trials_since_improvement(), 4);
  tracker.add(8.8);
  EXPECT_EQ(tracker.trials_since_improvement(), 4);  // 10 is no longer as good, but 9.6 is
  tracker.add(7.7);
  EXPECT_EQ(tracker.trials_since_improvement(), 0);
}

TEST(NumberText, OnlyWholeNumbersWithinRangeAreRead) {
  EXPECT_EQ(parse_number<double>("-1.5e-3"), -1.5e-3);
  EXPECT_EQ(parse_number<double>("0e999"), 0);
  EXPECT_EQ(parse_number<double>("-inf"), -HUGE_VAL);
  for (const char* text : {"", "1e999", "1e-999", "1,5", " 1", "+1", "0x10"}) {
    EXPECT_EQ(parse_number<double>(text), std::nullopt) << text;
  }
}

}  // namespace

}  // namespace tunewright
