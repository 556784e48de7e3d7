#include <gtest/gtest.h>

#include <algorithm>

#include "engine/rig.h"
#include "model/rerun.h"

namespace tunewright::testing {
namespace {

constexpr std::uint64_t kRunsPerScheduler = 400;

// Passes every call on, and counts the closing ones.
class CountingScheduler final : public Scheduler {
 public:
  explicit CountingScheduler(std::shared_ptr<Scheduler> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] Traits traits() const override { return inner_->traits(); }
  Effects on_add(const TrialView& view, TrialId trial) override {
    closings[trial] = 0;
    return inner_->on_add(view, trial);
  }
  Verdict on_result(const TrialView& view, TrialId trial, const Map& result) override {
    EXPECT_EQ(closings.at(trial), 0) << "a result came after the closing call";
    return inner_->on_result(view, trial, result);
  }
  Effects on_complete(const TrialView& view, TrialId trial, const Map& result) override {
    ++closings.at(trial);
    return inner_->on_complete(view, trial, result);
  }
  Effects on_error(const TrialView& view, TrialId trial) override {
    ++closings.at(trial);
    return inner_->on_error(view, trial);
  }
  Effects on_remove(const TrialView& view, TrialId trial) override {
    ++closings.at(trial);
    return inner_->on_remove(view, trial);
  }
  Choice choose(const TrialView& view) override { return inner_->choose(view); }

  std::map<TrialId, int> closings;

 private:
  std::shared_ptr<Scheduler> inner_;
};

void expect_only_retained_checkpoints(const Rig& rig, const Retention& retention) {
  if (retention.per_experiment) {
    EXPECT_LE(std::ssize(rig.checkpoints()), *retention.per_experiment);
    return;
  }
  for (const Trial& trial : rig.trials()) {
    const auto kept = std::ranges::count(rig.checkpoints(), trial.number, &CheckpointKey::owner);
    const std::int64_t saved = trial.state.checkpoints;
    EXPECT_LE(kept, retention.per_trial.value_or(saved) + 1);
    EXPECT_GE(kept, std::min(saved, retention.per_trial.value_or(saved)));
    EXPECT_TRUE(saved == 0 || rig.checkpoints().contains({trial.number, saved - 1}));
  }
}

void check_run(const Scenario& scenario) {
  const Settings& settings = scenario.settings;
  PolicySet policies = scenario.policies();
  const auto counter = std::make_shared<CountingScheduler>(policies.scheduler);
  policies.scheduler = counter;
  Rig rig(scenario, policies);
  // The rig throws if the run does not end or a worker loses the checkpoint that it loads.
  ASSERT_NO_THROW(rig.finish());

  EXPECT_EQ(rig.error(), "");
  const std::int64_t cpus = scenario.workers.workers;
  EXPECT_LE(rig.most_workers(), std::min(cpus, settings.max_concurrent.value_or(cpus)));
  if (rig.controller().stage().reason == EndReason::kNone) {
    EXPECT_EQ(std::ssize(rig.trials()), settings.num_samples);
  }
  for (const Trial& trial : rig.trials()) {
    EXPECT_TRUE(trial.is_finished()) << trial.number;
    const bool is_scheduled = !is_rerun(trial.plan.memo) || counter->traits().amends_results;
    EXPECT_EQ(counter->closings[trial.number], is_scheduled ? 1 : 0) << trial.number;
  }
  expect_only_retained_checkpoints(rig, settings.retention);
}

class EveryScheduler : public ::testing::TestWithParam<std::string> {};

TEST_P(EveryScheduler, KeepsTheEnginesPromisesInRandomRuns) {
  for (std::uint64_t seed = 0; seed < kRunsPerScheduler && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    check_run(random_scenario(GetParam(), seed));
  }
}

TEST_P(EveryScheduler, KeepsThemWhileTheWinnerIsConfirmed) {
  for (std::uint64_t seed = 0; seed < kRunsPerScheduler / 8 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Scenario scenario = random_scenario(GetParam(), seed);
    scenario.confirms = true;
    if (GetParam().starts_with("pb")) {
      EXPECT_THROW(std::ignore = scenario.policies(), InvalidArgument);
    } else {
      check_run(scenario);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Simulated, EveryScheduler, ::testing::ValuesIn(every_scheduler()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace tunewright::testing
