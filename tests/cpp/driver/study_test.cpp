#include "tunewright/study.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <barrier>
#include <cmath>

#include "analysis/experiment.h"
#include "exec/scratch.h"
#include "tunewright/policies.h"

namespace tunewright {
namespace {

Space line() { return {{"x", uniform(-5, 5)}}; }
Value square(const Map& config) { return std::pow(config["x"].as_double() - 1, 2); }

TEST(Study, FindsAMinimumWithItsDefaults) {
  Study study(line());
  study.optimize(square, 20);
  EXPECT_NEAR(study.best().config["x"].as_double(), 1, 0.1);
}

TEST(Study, P42_GoesOnFromItsDirectoryAsIfItHadNotStopped) {
  const Scratch scratch;
  const StudyOptions options{.searcher = "tpe", .path = scratch / "study"};
  Study(line(), options).optimize(square, 15);
  Study reopened(line(), options);
  reopened.optimize(square, 5);
  reopened.close();
  Study straight(line(), {.searcher = "tpe"});
  straight.optimize(square, 20);
  EXPECT_TRUE(reopened.trials().at(19).config == straight.trials().at(19).config);
  EXPECT_EQ(Experiment(options.path).size(), 20);
  EXPECT_THROW(reopened.ask(), Error);
  EXPECT_THROW(
      Study(line(),
            {.objectives = {{"value", Mode::kMax}}, .searcher = "tpe", .path = options.path}),
      InvalidArgument);
}

TEST(Study, StartsWarmFromAnEarlierOne) {
  const Scratch scratch;
  Study(line(), {.searcher = "random", .path = scratch.path()}).optimize(square, 30);
  Study warm(line(), {.searcher = "gp", .warm_start = {scratch.path()}});
  EXPECT_NEAR(warm.ask().config["x"].as_double(), 1, 0.2);
  EXPECT_THROW(Study(line(), {.searcher = "random", .warm_start = {scratch.path()}}),
               InvalidArgument);
}

TEST(Study, AnObjectiveThatThrowsFailsItsTrial) {
  Study study(line());
  EXPECT_THROW(study.optimize([](const Map&) -> Value { throw std::range_error("no"); }, 3),
               std::range_error);
  EXPECT_EQ(study.trials().at(0).status, Status::kError);
  EXPECT_THROW((void)study.best(), InvalidArgument);
}

TEST(Study, P45_TheFrontHoldsOnlyFeasibleNumbers) {
  Study study(line(), {.objectives = {{"a", Mode::kMax}, {"b", Mode::kMin}},
                       .searcher = "random",
                       .num_samples = 5,
                       .result_constraints = {"a < 9"}});
  for (const auto& [a, b] : {std::pair(1.0, 1.0), {2, 2}, {1, 2}, {10, 0}, {NAN, 0}}) {
    study.tell(study.ask().number, Map{{"a", a}, {"b", b}});
  }
  EXPECT_THAT(study.pareto_front(), ::testing::ElementsAre(0, 1));
  EXPECT_THROW(study.ask(), SearchExhausted);
}

TEST(Study, ASchedulerStopsATrialThatReports) {
  Study study({{"x", uniform(0, 1)}},
              {.scheduler = make_scheduler("asha", {{"reduction_factor", 2}})});
  study.enqueue({{"x", 0.5}});
  const StudyTrial& good = study.ask();
  const StudyTrial& bad = study.ask();
  EXPECT_FALSE(study.report(good.number, 1.0));
  EXPECT_TRUE(study.report(bad.number, {{"value", 2.0}, {"extra", 7}}));
  study.tell(good.number);
  EXPECT_EQ(study.best().config["x"], Value(0.5));
  EXPECT_TRUE(bad.was_stopped);
  EXPECT_EQ(bad.metrics["extra"], Value(7));
  EXPECT_THROW(Study({{"x", uniform(0, 1)}}, {.scheduler = make_scheduler("hyperband")}),
               InvalidArgument);
}

TEST(Study, OptimizeCallsTheObjectiveFromSeveralThreads) {
  Study study({{"x", uniform(0, 1)}}, {.searcher = "random"});
  std::barrier together(3);
  study.optimize(
      [&](const Map& config) {
        together.arrive_and_wait();
        return config["x"];
      },
      {.trials = 9, .jobs = 3});
  EXPECT_EQ(std::ranges::count(study.trials(), Status::kTerminated, &StudyTrial::status), 9);
  const auto fail = [](const Map& config) { return config["absent"]; };
  study.optimize(fail, {.timeout_s = 0});
  EXPECT_THROW(study.optimize(fail, {.jobs = 3}), InvalidArgument);
  EXPECT_EQ(std::ranges::count(study.trials(), Status::kRunning, &StudyTrial::status), 0);
}

}  // namespace
}  // namespace tunewright
