#include "exec/local/start_retries.h"

#include <gmock/gmock.h>
#include <pthread.h>

#include <map>
#include <set>

#include "base/random.h"
#include "exec/group_executor.h"
#include "exec/local/thread_executor.h"
#include "exec/simulated/simulated_executor.h"

namespace tunewright {
namespace {

using testing::HasSubstr;

// Trials without reports, on a simulated machine that refuses to run more than `capacity` at once.
struct CrowdedMachine {
  explicit CrowdedMachine(std::size_t capacity) {
    const Curve curve = [this, capacity](TrialId trial, const Map&, std::int64_t) {
      const double now = executor->now();
      std::erase_if(ends_at, [&](double time) { return time <= now; });
      if (ends_at.size() >= capacity) {
        return SimulatedStep{.kind = SimulatedStep::Kind::kLose, .seconds = 0.001};
      }
      ++runs[trial];
      const double seconds = rng.uniform(1, 60);
      ends_at.insert(now + seconds);
      return SimulatedStep{.kind = SimulatedStep::Kind::kReturn, .seconds = seconds};
    };
    executor = with_start_retries(
        std::make_unique<SimulatedExecutor>(SimulatedExecutor::Options{.curve = curve}), 5);
  }

  void run_for(double seconds) {
    std::vector<Event> events;
    for (const double end = executor->now() + seconds; executor->now() < end;) {
      executor->poll(0.5, events);
    }
    for (const Event& event : events) {
      if (const auto* ended = std::get_if<event::Ended>(&event.what)) {
        EXPECT_TRUE(endings.emplace(event.trial, ended->failure).second);
      } else {
        notices.push_back(std::get<event::Notice>(event.what).text);
      }
    }
  }

  Rng rng{1};
  std::shared_ptr<Executor> executor;
  std::multiset<double> ends_at;
  std::map<TrialId, int> runs;
  std::map<TrialId, std::optional<Failure>> endings;
  std::vector<std::string> notices;
};

TEST(StartRetries, EveryTrialRunsOnceAndTheUserIsToldOnce) {
  for (const std::size_t capacity : {1, 3, 19}) {
    CrowdedMachine machine(capacity);
    for (TrialId trial = 0; trial < 20; ++trial) {
      machine.executor->execute({trial, command::Start{}});
    }
    machine.run_for(1200.0 / static_cast<double>(capacity) + 60);
    for (TrialId trial = 0; trial < 20; ++trial) {
      EXPECT_EQ(machine.runs[trial], 1);
      EXPECT_FALSE(machine.endings.at(trial));
    }
    EXPECT_THAT(machine.notices, testing::ElementsAre(HasSubstr("Trials wait")));
  }
}

TEST(StartRetries, ATrialThatIsStoppedBeforeItRunsEndsWithoutFailure) {
  CrowdedMachine machine(0);
  machine.executor->execute({0, command::Start{}});
  machine.executor->execute({1, command::Start{}});
  machine.run_for(1);
  machine.executor->execute({0, command::Stop{}});
  machine.executor->execute({1, command::Kill{}});
  machine.run_for(1);
  EXPECT_FALSE(machine.endings.at(0));
  EXPECT_FALSE(machine.endings.at(1));
}

TEST(StartRetries, AMachineThatRunsNothingGivesASetupFailureInTheEnd) {
  CrowdedMachine machine(0);
  machine.executor->execute({0, command::Start{}});
  machine.run_for(4);
  EXPECT_TRUE(machine.endings.empty());
  machine.run_for(2);
  EXPECT_EQ(machine.endings.at(0)->kind, Failure::Kind::kSetup);
}

TEST(StartRetries, AGroupThatCanNeverBeWholeIsNotWaitedFor) {
  const Curve curve = [](TrialId worker, const Map&, std::int64_t) {
    return worker == 0 ? SimulatedStep{.seconds = 1e9}
                       : SimulatedStep{.kind = SimulatedStep::Kind::kLose, .seconds = 0.001};
  };
  const auto executor = with_groups(
      with_start_retries(
          std::make_unique<SimulatedExecutor>(SimulatedExecutor::Options{.curve = curve}), 5),
      "");
  executor->execute({0, command::Start{.placement = {.resources = {.workers = 2}, .peers = {{}}}}});
  std::vector<Event> events;
  while (executor->now() < 10) {
    executor->poll(1, events);
  }
  EXPECT_EQ(std::get<event::Ended>(events.back().what).failure->kind, Failure::Kind::kSetup);
}

TEST(StartRetries, ARefusedThreadIsTriedAgain) {
  pthread_attr_t usual;
  pthread_attr_t impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
  pthread_setattr_default_np(&impossible);
  const auto executor = make_thread_executor({}, [](Worker&) { return std::nullopt; });
  executor->execute({0, command::Start{}});
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&usual);
  pthread_attr_destroy(&impossible);

  std::vector<Event> events;
  while (events.empty() || !std::holds_alternative<event::Ended>(events.back().what)) {
    executor->poll(1, events);
  }
  ASSERT_EQ(events.size(), 2);
  EXPECT_THAT(std::get<event::Notice>(events[0].what).text, HasSubstr("cannot start a thread"));
  EXPECT_FALSE(std::get<event::Ended>(events[1].what).failure);
}

TEST(Group, AWorkerThatOutlivesRankZeroStillMeetsTheTimeLimit) {
  const Curve curve = [](TrialId worker, const Map&, std::int64_t) {
    return SimulatedStep{.kind = SimulatedStep::Kind::kReturn, .seconds = worker == 0 ? 1 : 1e9};
  };
  const auto executor = with_groups(
      std::make_shared<SimulatedExecutor>(SimulatedExecutor::Options{.curve = curve}), "");
  executor->execute({0, command::Start{.placement = {.resources = {.workers = 2}, .peers = {{}}},
                                       .time_limit_s = 30}});
  std::vector<Event> events;
  while (events.empty() && executor->now() < 100) {
    executor->poll(1, events);
  }
  EXPECT_EQ(std::get<event::Ended>(events.at(0).what).failure->kind, Failure::Kind::kTimedOut);
  EXPECT_NEAR(executor->now(), 30, 1);
}

}  // namespace
}  // namespace tunewright
