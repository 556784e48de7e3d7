#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "engine/rig.h"

namespace tunewright::testing {
namespace {

constexpr std::int64_t kSteps = 32;

Scenario scenario_under(Map scheduler, Curve curve, std::int64_t trials = 40) {
  return {.settings = {.num_samples = trials},
          .scheduler = std::move(scheduler),
          .workers = {.workers = 2, .curve = std::move(curve)}};
}

std::int64_t steps_of(const Rig& rig) {
  std::int64_t steps = 0;
  for (const Rig::Turn& turn : rig.turns()) {
    steps += turn.event && std::holds_alternative<event::Reported>(turn.event->what) ? 1 : 0;
  }
  return steps;
}

std::int64_t resumed_trials(const Rig& rig) {
  return std::ranges::count_if(rig.trials(),
                               [](const Trial& trial) { return trial.state.attempt > 1; });
}

const Trial& highest_x(const Rig& rig) {
  return *std::ranges::max_element(
      rig.trials(), {}, [](const Trial& trial) { return trial.plan.config["x"].as_double(); });
}

class Promoting : public ::testing::TestWithParam<std::string> {};

TEST_P(Promoting, TrainsTheBestInFullAndRepeatsNoStep) {
  Rig rig(scenario_under({{"name", GetParam()}, {"max_t", kSteps}}, rising_curve(kSteps, true)));
  rig.finish();
  EXPECT_EQ(highest_x(rig).state.position, kSteps);
  EXPECT_GT(resumed_trials(rig), 0);
  EXPECT_LT(steps_of(rig), 40 * kSteps / 4);
  std::int64_t kept = 0;
  for (const Trial& trial : rig.trials()) {
    kept += trial.state.position;
  }
  EXPECT_EQ(steps_of(rig), kept);
}

TEST_P(Promoting, OnlyStopsTrialsThatHaveNoCheckpoints) {
  Rig rig(scenario_under({{"name", GetParam()}, {"max_t", kSteps}}, rising_curve(kSteps)));
  rig.finish();
  EXPECT_EQ(highest_x(rig).state.position, kSteps);
  EXPECT_EQ(resumed_trials(rig), 0);
  EXPECT_LT(steps_of(rig), 40 * kSteps / 2);
  EXPECT_TRUE(rig.warnings().empty());
}

INSTANTIATE_TEST_SUITE_P(Simulated, Promoting, ::testing::Values("auto", "promotion_asha"),
                         [](const auto& test) { return test.param; });

TEST(AutoScheduler, NeedsNoMaxT) {
  Rig rig(scenario_under({{"name", "auto"}}, rising_curve(20, true)));
  rig.finish();
  EXPECT_EQ(highest_x(rig).state.position, 20);
  EXPECT_LT(steps_of(rig), 40 * 20 / 3);
}

TEST(AutoScheduler, PausesOnlyAtACheckpoint) {
  const auto curve = [](TrialId /*trial*/, const Map& config, std::int64_t step) {
    return SimulatedStep{
        .metrics = {{"score", config["x"].as_double() * static_cast<double>(step)}},
        .with_checkpoint = step % 3 == 1};
  };
  Rig rig(scenario_under({{"name", "auto"}, {"max_t", kSteps}}, curve));
  rig.finish();
  std::int64_t kept = 0;
  for (const Trial& trial : rig.trials()) {
    kept += trial.state.position;
  }
  EXPECT_GT(resumed_trials(rig), 0);
  EXPECT_EQ(steps_of(rig), kept);
}

TEST(AutoScheduler, DoesNotPauseWhereARestartCostsMoreThanItSaves) {
  const auto resumed_with = [](double setup_s, const Value& pause_cost) {
    const auto curve = [=](TrialId /*trial*/, const Map& config, std::int64_t step) {
      return SimulatedStep{
          .seconds = step == 1 ? 1 + setup_s : 1,
          .metrics = {{"score", config["x"].as_double() * static_cast<double>(step)}},
          .with_checkpoint = true};
    };
    Rig rig(
        scenario_under({{"name", "auto"}, {"max_t", kSteps}, {"pause_cost", pause_cost}}, curve));
    return resumed_trials(rig.finish());
  };
  EXPECT_LT(2 * resumed_with(100, {}), resumed_with(0, {}));
  EXPECT_EQ(resumed_with(0, 100), 0);
}

TEST(AutoScheduler, PromotesMoreWhereEarlyRanksSayNothing) {
  const auto passed_first_rung = [](bool misleads) {
    const auto curve = [=](TrialId trial, const Map& config, std::int64_t step) {
      const double early = misleads ? Rng(7, trial).uniform() : config["x"].as_double();
      const double score = step == 1 ? early : config["x"].as_double() * static_cast<double>(step);
      return SimulatedStep{.metrics = {{"score", score}}, .with_checkpoint = true};
    };
    Rig rig(scenario_under({{"name", "auto"}, {"max_t", kSteps}}, curve, 120));
    return std::ranges::count_if(rig.finish().trials(),
                                 [](const Trial& trial) { return trial.state.position > 1; });
  };
  EXPECT_GT(2 * passed_first_rung(true), 3 * passed_first_rung(false));
}

TEST(AutoScheduler, ServesEachOfSeveralObjectives) {
  const auto curve = [](TrialId trial, const Map& config, std::int64_t step) {
    return SimulatedStep{.metrics = {{"score", config["x"].as_double() * static_cast<double>(step)},
                                     {"size", trial == 25 ? 0 : 1}},
                         .with_checkpoint = true};
  };
  const Scenario scenario = scenario_under({{"name", "auto"}, {"max_t", kSteps}}, curve);
  EXPECT_LT(Rig(scenario).finish().trials().at(25).state.position, kSteps);
  const PolicySet policies = scenario.policies();
  policies.scheduler->serve({{"score", Mode::kMax}, {"size", Mode::kMin}}, {});
  Rig rig(scenario, policies);
  EXPECT_EQ(rig.finish().trials().at(25).state.position, kSteps);
  EXPECT_EQ(highest_x(rig).state.position, kSteps);
}

TEST(AutoScheduler, TrainsTheBestTrialThatMeetsTheConstraintsInFull) {
  const auto curve = [](TrialId /*trial*/, const Map& config, std::int64_t step) {
    const double x = config["x"].as_double();
    return SimulatedStep{.metrics = {{"score", x * static_cast<double>(step)}, {"size", x}},
                         .with_checkpoint = true};
  };
  const Scenario scenario = scenario_under({{"name", "auto"}, {"max_t", kSteps}}, curve);
  const PolicySet policies = scenario.policies();
  policies.scheduler->serve({{"score", Mode::kMax}}, {"size <= 0.5"});
  Rig rig(scenario, policies);
  const Trial& best = *std::ranges::max_element(rig.finish().trials(), {}, [](const Trial& trial) {
    return trial.latest("size") <= 0.5 ? trial.latest("size") : 0;
  });
  EXPECT_EQ(best.state.position, kSteps);
}

TEST(Racing, EndsLosersEarlyAndRanksByTheMeanOverAllFolds) {
  constexpr std::int64_t kFolds = 10;
  // The first folds are the easiest, and differ far more than the configs do.
  const auto score = [](TrialId trial, double x, std::int64_t fold) {
    return x - (5 * static_cast<double>(fold)) + (0.02 * Rng(trial, fold).normal());
  };
  Scenario scenario = scenario_under(
      {{"name", "racing"}}, [&](TrialId trial, const Map& config, std::int64_t fold) {
        return SimulatedStep{.metrics = {{"score", score(trial, config["x"].as_double(), fold)}}};
      });
  scenario.settings.stop = {{"training_iteration", kFolds}};
  Rig rig(scenario);
  rig.finish();
  EXPECT_LT(steps_of(rig), 40 * kFolds / 2);
  const Trial& best = *std::ranges::max_element(
      rig.trials(), {}, [](const Trial& trial) { return trial.latest("score"); });
  const double x = best.plan.config["x"].as_double();
  double sum = 0;
  for (std::int64_t fold = 1; fold <= kFolds; ++fold) {
    sum += score(best.number, x, fold);
  }
  EXPECT_EQ(best.state.position, kFolds);
  EXPECT_NEAR(x, highest_x(rig).plan.config["x"].as_double(), 0.03);
  EXPECT_NEAR(best.latest("score").value(), sum / kFolds, 1e-9);
  EXPECT_EQ(best.latest("fold_score"), score(best.number, x, kFolds));
}

}  // namespace
}  // namespace tunewright::testing
