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

// Sends requests at random moments, and at last releases whatever is still paused.
void finish_with_requests(Rig& rig, Rng rng) {
  const auto is_open = [&] { return rig.controller().stage().kind == fact::Stage::Kind::kRunning; };
  for (int turn = 0; turn < 120 && rig.advance(); ++turn) {
    if (is_open() && rng.chance(0.15)) {
      const fact::Steered outcome = rig.steer(random_request(rng, std::ssize(rig.trials())));
      EXPECT_FALSE(outcome.answer.empty());
    }
  }
  for (TrialId trial = 0; trial < std::ssize(rig.trials()) && is_open(); ++trial) {
    if (rig.trials()[trial].state.is_held) {
      EXPECT_FALSE(rig.steer({.action = Request::Action::kUnpause, .trial = trial}).is_refused);
    }
  }
  rig.finish();
}

void expect_requests_kept(const Rig& rig) {
  std::map<TrialId, TrialState> states;
  std::int64_t added = 0;
  for (const Rig::Turn& turn : rig.turns()) {
    for (const Fact& fact : turn.step.facts) {
      if (const auto* moved = std::get_if<fact::Moved>(&fact.what)) {
        TrialState& state = states[fact.trial];
        EXPECT_FALSE(state.is_held && moved->state.attempt > state.attempt)
            << "a paused trial has started";
        state = moved->state;
      } else if (const auto* outcome = std::get_if<fact::Steered>(&fact.what);
                 outcome && !outcome->is_refused) {
        if (outcome->added) {
          ++added;
          EXPECT_TRUE(is_added(rig.trials().at(*outcome->added).plan.memo));
        } else if (outcome->request.action == Request::Action::kStopTrial) {
          EXPECT_EQ(rig.trials().at(*outcome->request.trial).state.status, Status::kTerminated);
        }
      }
    }
  }
  EXPECT_EQ(std::ranges::count_if(rig.trials(),
                                  [](const Trial& trial) { return is_added(trial.plan.memo); }),
            added);
}

void check_run(const Scenario& scenario, bool is_steered = false) {
  const Settings& settings = scenario.settings;
  PolicySet policies = scenario.policies();
  const auto counter = std::make_shared<CountingScheduler>(policies.scheduler);
  policies.scheduler = counter;
  Rig rig(scenario, policies);
  // The rig throws if the run does not end or a worker loses the checkpoint that it loads.
  ASSERT_NO_THROW(is_steered ? finish_with_requests(rig, Rng(settings.seed, 7))
                             : void(rig.finish()));
  expect_requests_kept(rig);
  EXPECT_NE(rig.controller().stage().cause, "");

  EXPECT_EQ(rig.error(), "");
  const std::int64_t cpus = scenario.workers.workers;
  EXPECT_LE(rig.most_workers(),
            is_steered ? cpus : std::min(cpus, settings.max_concurrent.value_or(cpus)));
  if (!is_steered && rig.controller().stage().reason == EndReason::kNone) {
    EXPECT_EQ(std::ssize(rig.trials()), settings.num_samples);
  }
  for (const Trial& trial : rig.trials()) {
    EXPECT_TRUE(trial.is_finished()) << trial.number;
    EXPECT_TRUE(trial.state.reason != EndReason::kTimedOut || settings.trial_timeout_s)
        << trial.number;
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

TEST_P(EveryScheduler, KeepsThemWhileTheRunIsSteered) {
  for (std::uint64_t seed = 0; seed < kRunsPerScheduler / 2 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Scenario scenario = random_scenario(GetParam(), seed);
    scenario.confirms = seed % 5 == 0 && !GetParam().starts_with("pb");
    check_run(scenario, true);
  }
}

INSTANTIATE_TEST_SUITE_P(Simulated, EveryScheduler, ::testing::ValuesIn(every_scheduler()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace tunewright::testing
