#include <gmock/gmock.h>

#include <algorithm>

#include "engine/rig.h"
#include "schedule/messages.h"

namespace tunewright::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Kind = SimulatedStep::Kind;

Scenario scenario_of(std::int64_t samples, std::int64_t cpus, Curve curve) {
  return {.settings = {.num_samples = samples},
          .workers = {.workers = cpus, .curve = std::move(curve)}};
}

std::vector<std::int64_t> reported_iterations(const Rig& rig, std::uint8_t audience) {
  std::vector<std::int64_t> iterations;
  for (const Rig::Turn& turn : rig.turns()) {
    for (const Fact& fact : turn.step.facts) {
      const auto* report = std::get_if<fact::Reported>(&fact.what);
      if (report != nullptr && (report->audience & audience) == audience) {
        iterations.push_back(counters_of(*report->result).iteration);
      }
    }
  }
  return iterations;
}

// Pauses every trial at its first result and never starts one again.
class NeverResumes final : public Scheduler {
  Verdict on_result(const TrialView& /*view*/, TrialId /*trial*/, const Map& /*result*/) override {
    return {Decision::kPause, {}};
  }
  Choice choose(const TrialView& view) override {
    return {view.first_startable(Status::kPending), {}};
  }
};

TEST(Controller, FillsTheCpusAndNoMore) {
  Scenario scenario = scenario_of(9, 4, rising_curve(2));
  EXPECT_EQ(Rig(scenario).finish().most_workers(), 4);
  scenario.settings.resources->cpu = 0.5;
  EXPECT_EQ(Rig(scenario).finish().most_workers(), 8);
  scenario.settings.max_concurrent = 3;
  EXPECT_EQ(Rig(scenario).finish().most_workers(), 3);
}

TEST(Controller, MarksTheResultThatMeetsAStopCondition) {
  Scenario scenario = scenario_of(1, 1, rising_curve(9));
  scenario.settings.stop = {{"training_iteration", 3}};
  Rig rig(scenario);
  const Trial& trial = rig.finish().trials()[0];
  EXPECT_EQ(trial.state.reason, EndReason::kCondition);
  EXPECT_EQ((*trial.last_result)["done"], Value(true));
  EXPECT_THAT(reported_iterations(rig, 0), ElementsAre(1, 2, 3));
  EXPECT_THAT(reported_iterations(rig, fact::Reported::kScheduler), ElementsAre(1, 2));
}

TEST(Controller, P10_ARetryRepeatsStepsThatNoPolicySeesTwice) {
  Scenario scenario =
      scenario_of(1, 1, [has_failed = false](TrialId, const Map&, std::int64_t step) mutable {
        if (step == 6 && !std::exchange(has_failed, true)) {
          return SimulatedStep{Kind::kRaise};
        }
        return SimulatedStep{
            step > 6 ? Kind::kReturn : Kind::kReport, 1, {{"score", step}}, step == 3};
      });
  scenario.settings.max_failures = 1;
  Rig rig(scenario);
  EXPECT_EQ(rig.finish().trials()[0].state.status, Status::kTerminated);
  EXPECT_THAT(reported_iterations(rig, 0), ElementsAre(1, 2, 3, 4, 5, 4, 5, 6));
  EXPECT_THAT(reported_iterations(rig, fact::Reported::kScheduler), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(Controller, ALostWorkerUsesNoRetry) {
  Rig rig(scenario_of(1, 1, [losses = 3](TrialId, const Map&, std::int64_t) mutable {
    return SimulatedStep{losses-- > 0 ? Kind::kLose : Kind::kReturn};
  }));
  const TrialState& state = rig.finish().trials()[0].state;
  EXPECT_EQ(state.status, Status::kTerminated);
  EXPECT_EQ(state.attempt, 4);
  EXPECT_EQ(state.failures, 0);
}

TEST(Controller, TheTimeBudgetEndsTrialsWithoutFailingThem) {
  Scenario scenario = scenario_of(5, 2, rising_curve(100));
  scenario.settings.time_budget_s = 3.5;
  Rig rig(scenario);
  ASSERT_EQ(rig.finish().trials().size(), 2);
  for (const Trial& trial : rig.trials()) {
    EXPECT_EQ(trial.state.status, Status::kTerminated);
    EXPECT_EQ(trial.state.reason, EndReason::kTimeBudget);
    EXPECT_EQ(trial.state.position, 3);
  }
}

TEST(Controller, ATrialThatTimesOutIsNotRetried) {
  Scenario scenario = scenario_of(1, 1, rising_curve(100));
  scenario.settings.trial_timeout_s = 2.5;
  scenario.settings.max_failures = 5;
  Rig rig(scenario);
  const TrialState& state = rig.finish().trials()[0].state;
  EXPECT_EQ(state.reason, EndReason::kTimedOut);
  EXPECT_EQ(state.attempt, 1);
}

TEST(Controller, TheTimeOfAnAttemptThatWasGivenUpDoesNotCount) {
  for (const bool was_given_up : {false, true}) {
    Rig rig(scenario_of(1, 1, rising_curve(100)));
    rig.advance();
    const Failure lost{.kind = Failure::Kind::kLost};
    rig.controller().handle(0.5, {0, 1, event::Ended{lost, was_given_up}});
    EXPECT_EQ(rig.controller().trials().at(0).state.run_time_s, was_given_up ? 0 : 0.5);
  }
}

TEST(Controller, ATrialThatKeepsTakingItsNodeDownFailsAndItsNeighbourDoesNot) {
  Rig rig(scenario_of(2, 2, rising_curve(100)));
  rig.advance();
  Controller& controller = rig.controller();
  const auto state_of = [&](TrialId trial) { return controller.trials().at(trial).state; };
  const event::Ended lost{
      .failure = Failure{Failure::Kind::kLost, "The node n1 was lost", "out of memory"},
      .is_with_node = true};
  std::int64_t neighbours_losses = 0;
  for (std::int64_t loss = 1; loss <= NodeLosses::kLimit; ++loss) {
    ASSERT_EQ(state_of(0).status, Status::kRunning);
    const TrialState neighbour = state_of(1);
    controller.handle(0.5, {0, state_of(0).attempt, lost});
    if (neighbour.status == Status::kRunning) {
      controller.handle(0.5, {1, neighbour.attempt, lost});
      ++neighbours_losses;
    }
  }
  EXPECT_EQ(state_of(0).status, Status::kError);
  EXPECT_THAT(controller.trials().at(0).failure->message, HasSubstr("5 times"));
  EXPECT_EQ(controller.trials().at(0).failure->details, "out of memory");
  EXPECT_EQ(neighbours_losses, NodeLosses::kSuspicious);
  EXPECT_EQ(state_of(1).status, Status::kRunning);
}

TEST(Controller, ATrialThatGetsFurtherMayLoseAnyNumberOfNodes) {
  Rig rig(scenario_of(1, 1, rising_curve(100)));
  rig.advance();
  Controller& controller = rig.controller();
  const event::Ended lost{.failure = Failure{.kind = Failure::Kind::kLost}, .is_with_node = true};
  for (std::int64_t attempt = 1; attempt <= 2 * NodeLosses::kLimit; ++attempt) {
    controller.handle(0.5, {0, attempt, event::Reported{{{"training_iteration", attempt}}}});
    controller.handle(0.5, {0, attempt, lost});
  }
  EXPECT_EQ(controller.trials().at(0).state.status, Status::kRunning);
  EXPECT_EQ(controller.trials().at(0).state.failures, 0);
}

TEST(Controller, AnInterruptionLeavesTrialsPending) {
  Rig rig(scenario_of(6, 2, rising_curve(100)));
  rig.advance();
  rig.advance();
  rig.interrupt();
  ASSERT_EQ(rig.finish().trials().size(), 2);
  EXPECT_EQ(rig.controller().stage().kind, fact::Stage::Kind::kInterrupted);
  for (const Trial& trial : rig.trials()) {
    EXPECT_EQ(trial.state.status, Status::kPending);
    EXPECT_EQ(trial.state.failures, 0);
  }
}

TEST(Controller, P2_NamesTheBlockedTrialsRatherThanIdle) {
  const Scenario scenario = scenario_of(2, 1, rising_curve(5));
  PolicySet policies = scenario.policies();
  policies.scheduler = std::make_shared<NeverResumes>();
  Rig rig(scenario, policies);
  EXPECT_THAT(rig.finish().error(),
              HasSubstr("trial_00000_00000 (PAUSED), trial_00000_00001 (PAUSED)"));
  EXPECT_THAT(rig.warnings(), ElementsAre(kCheckpointsRequired));
}

TEST(Controller, P38_AMisspeltMetricEndsTheRunWithTheFirstTrial) {
  Scenario scenario = scenario_of(5, 1, rising_curve(2));
  scenario.settings.required_metrics = {"scroe"};
  Rig rig(scenario);
  EXPECT_THAT(rig.finish().error(), HasSubstr("Did you mean 'score'?"));
  EXPECT_EQ(rig.trials().size(), 1);
}

TEST(Controller, P1_RefusesARequestThatCanNeverFit) {
  Scenario scenario = scenario_of(1, 2, rising_curve(1));
  scenario.settings.resources->cpu = 4;
  EXPECT_THAT([&] { Rig{scenario}; },
              ::testing::ThrowsMessage<InvalidArgument>(
                  HasSubstr("4 CPU, 0 GPU, which can never fit: the simulator has 2 CPU")));
}

TEST(Controller, P18_KeepsTheBestOfTheExperiment) {
  Scenario scenario = scenario_of(20, 2, rising_curve(3, true));
  scenario.settings.retention = {
      .per_trial = 1, .per_experiment = 3, .ranking = {{"score", Mode::kMax}}};
  Rig rig(scenario);
  while (rig.advance()) {
    EXPECT_LE(rig.checkpoints().size(), 3 + 2);
  }
  std::vector<Trial> best = rig.trials();
  std::ranges::sort(best, std::greater(), [](const Trial& trial) { return trial.latest("score"); });
  EXPECT_EQ(rig.checkpoints(), (std::set<CheckpointKey>{
                                   {best[0].number, 2}, {best[1].number, 2}, {best[2].number, 2}}));
}

TEST(Controller, P36_RetentionRanksNanLast) {
  Scenario scenario = scenario_of(1, 1, [](TrialId, const Map&, std::int64_t step) {
    const std::array<double, 5> losses = {NAN, 0.3, INFINITY, 0.2, NAN};
    return step > 5 ? SimulatedStep{Kind::kReturn}
                    : SimulatedStep{Kind::kReport, 1, {{"loss", losses[step - 1]}}, true};
  });
  scenario.settings.retention = {.per_trial = 3, .ranking = {{"loss", Mode::kMin}}};
  EXPECT_EQ(Rig(scenario).finish().checkpoints(),
            (std::set<CheckpointKey>{{0, 1}, {0, 2}, {0, 3}, {0, 4}}));
}

TEST(Controller, AClassThatIsInterruptedInItsLastSaveStillOwesIt) {
  Scenario scenario = scenario_of(1, 1, rising_curve(9));
  scenario.settings.saving = Saving::kOnRequest;
  scenario.settings.checkpoint_at_end = true;
  scenario.settings.stop = {{"training_iteration", 2}};
  scenario.workers.save_s = 5;
  Rig rig(scenario);
  while (rig.advance() && rig.trials()[0].state.phase != Phase::kSaving) {
  }
  rig.interrupt();
  const TrialState& state = rig.finish().trials()[0].state;
  EXPECT_EQ(state.status, Status::kPending);
  EXPECT_EQ(state.reason, EndReason::kCondition);
}

}  // namespace
}  // namespace tunewright::testing
