#include <gmock/gmock.h>

#include "engine/rig.h"

namespace tunewright::testing {
namespace {

using ::testing::ElementsAre;

constexpr TrialId kDonor = 0;
constexpr TrialId kTaker = 1;

// The donor pauses and offers at its second result, and the taker copies it at its own second.
class OneCopy final : public Scheduler {
 public:
  bool resumes_donor_first = true;
  bool stops_donor = false;

 private:
  Verdict on_result(const TrialView& view, TrialId trial, const Map& result) override {
    if (counters_of(result).iteration != 2 || has_copied_) {
      return {};
    }
    if (trial == kDonor) {
      return {Decision::kPause, {effect::Offer{kDonor}}};
    }
    has_copied_ = true;
    Effects effects{effect::Reconfigure{kTaker, view.config(kDonor), "", kDonor}};
    if (stops_donor) {
      effects.emplace_back(effect::Stop{kDonor});
    }
    return {Decision::kContinue, std::move(effects)};
  }

  Choice choose(const TrialView& view) override {
    const bool is_donors_turn =
        has_copied_ && (resumes_donor_first || !is_live(view.status(kTaker)));
    return is_donors_turn ? Scheduler::choose(view)
                          : Choice{view.first_startable(Status::kPending), {}};
  }

  bool has_copied_ = false;
};

// The donor's first save takes `save_s` from second 2 on, and loses its worker. The taker copies at
// second 4.
Scenario losing_a_save(double save_s) {
  return {.settings = {.saving = Saving::kOnRequest,
                       .num_samples = 2,
                       .stop = {{"training_iteration", 3}}},
          .workers = {.workers = 2,
                      .curve =
                          [](TrialId trial, const Map&, std::int64_t) {
                            return SimulatedStep{.seconds = trial == kDonor ? 1.0 : 2.0};
                          },
                      .save_s = save_s,
                      .save_failure =
                          [is_first = true](TrialId) mutable {
                            return std::exchange(is_first, false)
                                       ? std::optional(Failure::Kind::kLost)
                                       : std::nullopt;
                          }}};
}

// The iteration from which each of the taker's workers started.
std::vector<std::int64_t> takers_starts(const Scenario& scenario, const OneCopy& scheduler) {
  PolicySet policies = scenario.policies();
  policies.scheduler = std::make_shared<OneCopy>(scheduler);
  Rig rig(scenario, policies);
  EXPECT_EQ(rig.finish().error(), "");
  std::vector<std::int64_t> iterations;
  for (const Rig::Turn& turn : rig.turns()) {
    for (const Command& command : turn.step.commands) {
      const auto* start = std::get_if<command::Start>(&command.what);
      if (start != nullptr && command.trial == kTaker) {
        iterations.push_back(start->restore ? start->restore->counters.iteration : 0);
      }
    }
  }
  return iterations;
}

TEST(LostSave, ATakerThatWasWaitingGivesUpItsWorkerUntilTheDonorHasCaughtUp) {
  EXPECT_THAT(takers_starts(losing_a_save(3), {}), ElementsAre(0, 2));
}

TEST(LostSave, ATakerThatComesLaterDoesToo) {
  EXPECT_THAT(takers_starts(losing_a_save(1), {}), ElementsAre(0, 2));
}

TEST(LostSave, TheTakerGoesOnWithoutADonorThatIsNotRun) {
  OneCopy scheduler;
  scheduler.resumes_donor_first = false;
  EXPECT_THAT(takers_starts(losing_a_save(1), scheduler), ElementsAre(0, 0));
}

TEST(LostSave, TheTakerGoesOnInPlaceWithoutADonorThatIsStopped) {
  OneCopy scheduler;
  scheduler.stops_donor = true;
  EXPECT_THAT(takers_starts(losing_a_save(1), scheduler), ElementsAre(0));
}

// The first trial meets its stop condition at second 3, and its last save would end at 6.
Scenario losing_the_last_save() {
  Scenario scenario = losing_a_save(3);
  scenario.settings.num_samples = 1;
  scenario.settings.checkpoint_at_end = true;
  return scenario;
}

TrialState first_trials_end(const Scenario& scenario) {
  Rig rig(scenario);
  return rig.finish().trials()[0].state;
}

TEST(LostSave, TheLastOneIsMadeUp) {
  const TrialState state = first_trials_end(losing_the_last_save());
  EXPECT_EQ(state.status, Status::kTerminated);
  EXPECT_EQ(state.checkpoints, 1);
}

TEST(LostSave, TheLastOneIsGivenUpOnceTheExperimentIsEnding) {
  Scenario scenario = losing_the_last_save();
  scenario.settings.num_samples = 2;
  scenario.settings.fail_fast = true;
  scenario.workers.curve = [](TrialId trial, const Map&, std::int64_t) {
    return trial == 0 ? SimulatedStep{.seconds = 1}
                      : SimulatedStep{.kind = SimulatedStep::Kind::kRaise, .seconds = 4};
  };
  const TrialState state = first_trials_end(scenario);
  EXPECT_EQ(state.status, Status::kTerminated);
  EXPECT_EQ(state.checkpoints, 0);
}

TEST(LostSave, TheLastOneIsNoFailureWhenTheTimeBudgetCutsItOff) {
  Scenario scenario = losing_the_last_save();
  scenario.settings.time_budget_s = 4;
  const TrialState state = first_trials_end(scenario);
  EXPECT_EQ(state.status, Status::kTerminated);
  EXPECT_EQ(state.failures, 0);
}

TEST(LostSave, TheLastOneIsAFailureWhenTheTrialsTimeoutCutsItOff) {
  Scenario scenario = losing_the_last_save();
  scenario.settings.trial_timeout_s = 4;
  EXPECT_EQ(first_trials_end(scenario).status, Status::kError);
}

}  // namespace
}  // namespace tunewright::testing
