#include "model/recommendation.h"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

namespace tunewright {
namespace {

using ::testing::HasSubstr;

class Recommending : public ::testing::Test {
 protected:
  void run(int config, double loss, Map memo = {}) {
    Measurement& added =
        runs_.emplace_back(Measurement::of(std::ssize(runs_), {{"x", config}}, std::move(memo)));
    added.loss = loss;
    added.is_complete = true;
  }
  // Config n must have been trial n. The priors say little about the first three.
  void rerun(int config, double loss) {
    const Rerun mark{.of = config, .priors = {{0, 0, 100}, {1, 0, 100}, {2, 0, 100}}};
    run(config, loss, {{"rerun", mark.to_value()}});
  }
  [[nodiscard]] Recommendation result(Mode mode = Mode::kMin) const {
    return recommend(runs_, {"m", mode}).value().recommendation;
  }

  std::vector<Measurement> runs_;
};

TEST_F(Recommending, WithoutRepeatsTheNoiseIsUnknownAndNoGainIsClaimed) {
  run(0, 5, {{"defaults", true}});
  run(1, 1);
  EXPECT_EQ(result().trial, 1);
  EXPECT_EQ(result().gain, 4);
  EXPECT_TRUE(std::isinf(result().interval.high));
  EXPECT_FALSE(result().beats_defaults);
}

TEST_F(Recommending, ALuckyFirstRunNeitherWinsNorCounts) {
  run(0, 0);
  run(1, 1.5);
  for (const double loss : {3.0, 4.0, 5.0}) {
    rerun(0, loss);
    rerun(1, loss - 2);
  }
  const Recommendation found = result();
  EXPECT_EQ(found.trial, 3);
  EXPECT_EQ(found.value, 2);
  EXPECT_EQ(found.runs, 4);
  EXPECT_GT(found.interval.high - 2, 2 - found.interval.low);
  EXPECT_EQ(result(Mode::kMax).interval.low, -found.interval.high);
}

TEST_F(Recommending, TheIntervalOfOneConfigIsStudents) {
  for (const double loss : {1.0, 2.0, 3.0}) {
    run(0, loss);
  }
  EXPECT_NEAR(result().interval.high, 2 + (4.302653 / std::sqrt(3)), 1e-5);
}

TEST_F(Recommending, AGainWithinTheNoiseIsCalledThat) {
  run(0, 1.1, {{"defaults", true}});
  run(1, 0);
  rerun(0, 0.9);
  rerun(1, 1);
  rerun(1, 0.8);
  EXPECT_NEAR(result().gain.value(), 0.1, 1e-12);
  EXPECT_FALSE(result().beats_defaults);
  EXPECT_THAT(result().summary, HasSubstr("within the noise"));
}

TEST_F(Recommending, AConfigThatDivergesOnARerunIsOut) {
  run(0, 0);
  run(1, 1);
  rerun(0, NAN);
  EXPECT_EQ(result().trial, 1);
}

TEST(TrialSeed, IsNewForEachTrialAndRoundAndSharedWithinARound) {
  const auto of_round = [](TrialId trial, std::int64_t round) {
    return trial_seed(5, trial, Map{{"rerun", Rerun{.round = round}.to_value()}});
  };
  std::set<std::int64_t> seeds;
  for (TrialId trial = 0; trial < 20'000; ++trial) {
    seeds.insert({trial_seed(5, trial, {}), of_round(trial, trial + 1)});
  }
  EXPECT_EQ(seeds.size(), 40'000);
  EXPECT_GE(*seeds.begin(), 0);
  EXPECT_LT(*seeds.rbegin(), std::int64_t{1} << 31);
  EXPECT_EQ(of_round(7, 2), of_round(9, 2));
  EXPECT_NE(trial_seed(5, 0, {}), trial_seed(6, 0, {}));
}

}  // namespace
}  // namespace tunewright
