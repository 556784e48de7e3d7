#include "engine/resumption.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/random.h"
#include "engine/rig.h"
#include "exec/scratch.h"
#include "model/rerun.h"
#include "tunewright/space.h"

namespace tunewright::testing {
namespace {

std::vector<Node> nodes_of(const Scenario& scenario) {
  return SimulatedExecutor(scenario.workers).nodes();
}

// Rebuilds a controller from the store and feeds it the turns from `next` on.
void expect_same_commands(const Scenario& scenario, const Store& store,
                          const std::vector<Rig::Turn>& turns, std::size_t next) {
  Controller rebuilt(scenario.settings, nodes_of(scenario), scenario.policies());
  Restorer(rebuilt, store).restore(store.load_snapshot());
  for (std::size_t i = next; i < turns.size(); ++i) {
    const Rig::Turn& turn = turns[i];
    turn.event ? rebuilt.handle(turn.time, *turn.event) : rebuilt.tick(turn.time);
    ASSERT_TRUE(rebuilt.step().commands == turn.step.commands)
        << "rebuilt before turn " << next << ", differs at turn " << i;
    rebuilt.step().clear();
    rebuilt.forget_finished();
  }
  EXPECT_TRUE(rebuilt.is_over());
}

class Resumed : public ::testing::TestWithParam<std::string> {};

TEST_P(Resumed, AfterAnyEventGivesTheSameCommands) {
  for (std::uint64_t seed = 0; seed < 5 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Scenario scenario = random_scenario(GetParam(), seed % 4);
    scenario.confirms = seed >= 4 && !GetParam().starts_with("pb");
    Rig whole(scenario);
    const std::vector<Rig::Turn>& turns = whole.finish().turns();

    const Scratch directory;
    Store store(directory.path());
    Rig writer(scenario);
    Rng rng(seed);
    for (std::size_t next = 1; next <= turns.size() && !HasFailure(); ++next) {
      writer.advance();
      store.commit(writer.turns().back().step.facts);
      if (rng.chance(0.05)) {
        store.save_snapshot(writer.controller().save());
      }
      expect_same_commands(scenario, store, turns, next);
    }
  }
}

// Once the requests are used up, it releases what is still paused.
void steer_at_random(Controller& controller, const Store& store, double now, Rng& rng,
                     std::int64_t& left) {
  const auto history = [&](const auto& visit) { store.replay(0, visit); };
  if (left > 0 && rng.chance(0.2)) {
    --left;
    controller.steer(now, random_request(rng, controller.trials().size()), history);
  }
  for (const TrialId trial :
       left == 0 ? controller.trials().unfinished() : std::vector<TrialId>()) {
    if (controller.trials().at(trial).state.is_held) {
      controller.steer(now, {.action = Request::Action::kUnpause, .trial = trial}, history);
    }
  }
}

// Runs a restored controller on new workers for some events, as a driver that is then killed.
bool drive(const Scenario& scenario, Store& store, std::int64_t events, Rng& rng,
           std::int64_t* requests_left = nullptr) {
  SimulatedExecutor executor(scenario.workers);
  Controller controller(scenario.settings, executor.nodes(), scenario.policies());
  controller.recall_requests(store.requests());
  Restorer restorer(controller, store);
  restorer.restore(store.load_snapshot());
  const double start = store.elapsed_s();
  restorer.resume({}, start);
  for (std::vector<Event> ready;; ready.clear()) {
    store.commit(controller.step().facts);
    if (rng.chance(0.05)) {
      store.save_snapshot(controller.save());
    }
    if (controller.is_over() || events-- == 0) {
      EXPECT_FALSE(controller.error()) << controller.stage().message;
      return controller.is_over();
    }
    for (const Command& command : std::exchange(controller.step(), {}).commands) {
      executor.execute(command);
    }
    executor.poll(1, ready);
    const double now = start + executor.now();
    if (requests_left != nullptr && controller.stage().kind == fact::Stage::Kind::kRunning) {
      steer_at_random(controller, store, now, rng, *requests_left);
    }
    ready.empty() ? controller.tick(now) : controller.handle(now, ready[0]);
  }
}

TEST_P(Resumed, AfterEveryKillTheRunStillEnds) {
  for (std::uint64_t seed = 0; seed < 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Scenario scenario = random_scenario(GetParam(), seed);
    scenario.settings.fail_fast = false;
    scenario.settings.time_budget_s.reset();
    const Scratch directory;
    Store store(directory.path());
    Rng rng(seed);
    std::int64_t kills = 0;
    // Each driver lives longer than the last, since a trial without checkpoints redoes all its
    // work.
    while (!drive(scenario, store, kills + static_cast<std::int64_t>(rng.below(20)), rng)) {
      ASSERT_LT(++kills, 500);
    }
    store.save_snapshot({});
    const Snapshot snapshot = store.load_snapshot();
    EXPECT_EQ(std::ssize(snapshot.statuses), scenario.settings.num_samples);
    EXPECT_TRUE(snapshot.unfinished.empty());
  }
}

TEST_P(Resumed, AfterEveryKillEachRequestHoldsOnce) {
  for (std::uint64_t seed = 0; seed < 10 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const Scenario scenario = random_scenario(GetParam(), seed);
    const Scratch directory;
    Store store(directory.path());
    Rng rng(seed);
    std::int64_t requests_left = 12;
    for (std::int64_t kills = 0;
         !drive(scenario, store, kills + static_cast<std::int64_t>(rng.below(20)), rng,
                &requests_left);) {
      ASSERT_LT(++kills, 500);
    }
    Settings expected = scenario.settings;
    std::set<TrialId> added;
    for (const Fact& fact : store.requests()) {
      const auto& outcome = std::get<fact::Steered>(fact.what);
      if (outcome.added) {
        EXPECT_TRUE(added.insert(*outcome.added).second);
      } else if (const auto samples = outcome.request.arguments.number(setting::kSamples)) {
        expected.num_samples = static_cast<std::int64_t>(*samples);
      }
    }
    for (TrialId trial = 0; trial < store.trial_count(); ++trial) {
      EXPECT_EQ(is_added(store.trial(trial).plan.memo), added.contains(trial)) << trial;
    }
    Controller resumed(scenario.settings, nodes_of(scenario), scenario.policies());
    resumed.recall_requests(store.requests());
    EXPECT_EQ(resumed.settings().num_samples, expected.num_samples);
    EXPECT_TRUE(store.unfinished().empty());
  }
}

INSTANTIATE_TEST_SUITE_P(Simulated, Resumed, ::testing::ValuesIn(every_scheduler()),
                         [](const auto& test) { return test.param; });

// By trial, the iteration and score of each result that the policies were given.
auto judged_results(const Store& store) {
  std::map<TrialId, std::vector<std::pair<std::int64_t, double>>> results;
  store.replay(0, [&](const Fact& fact) {
    if (const auto* report = std::get_if<fact::Reported>(&fact.what); report && report->audience) {
      results[fact.trial].emplace_back(counters_of(*report->result).iteration,
                                       (*report->result)["score"].as_double());
    }
  });
  return results;
}

TEST(ResumedPopulation, CopiesTheSameStatesWhicheverSaveAKillCutsOff) {
  constexpr std::int64_t kAllEvents = -1;
  const Scenario scenario{
      .settings = {.saving = Saving::kOnRequest,
                   .num_samples = 4,
                   .stop = {{"training_iteration", 5}}},
      .scheduler = {{"name", "pbt"},
                    {"synch", true},
                    {"time_attr", "training_iteration"},
                    {"perturbation_interval", 2},
                    {"quantile_fraction", 0.5},
                    {"hyperparam_mutations", Map{{"x", uniform(0, 1).describe()}}}},
      .workers = {.workers = 2, .curve = rising_curve(9), .save_s = 3}};
  Rng rng(0);
  const auto killed_after = [&](std::initializer_list<std::int64_t> lives) {
    const Scratch directory;
    Store store(directory.path());
    std::ignore = std::ranges::any_of(
        lives, [&](std::int64_t events) { return drive(scenario, store, events, rng); });
    return judged_results(store);
  };
  const auto unbroken = killed_after({kAllEvents});
  ASSERT_EQ(unbroken.size(), 4);
  const std::int64_t turns = std::ssize(Rig(scenario).finish().turns());
  for (std::int64_t events = 0; events < turns && !HasFailure(); ++events) {
    EXPECT_EQ(killed_after({events, kAllEvents}), unbroken) << events;
    EXPECT_EQ(killed_after({events, 1 + events % 5, kAllEvents}), unbroken) << events << " twice";
  }
}

}  // namespace
}  // namespace tunewright::testing
