// Checks that the model-based searchers learn. Sobol points fail each of these thresholds.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.h"
#include "rig.h"
#include "search/algorithms/history.h"

namespace tunewright::rig {
namespace {

constexpr std::uint64_t kSeeds = 4;

std::string name_of(const testing::TestParamInfo<const char*>& test) { return test.param; }

class Learning : public testing::TestWithParam<const char*> {
 protected:
  static double mean_over_seeds(Problem problem, const std::function<double(Rig&)>& measure,
                                std::uint64_t seeds = kSeeds) {
    double sum = 0;
    for (problem.seed = 0; problem.seed < seeds; ++problem.seed) {
      Rig rig(GetParam(), problem);
      sum += measure(rig);
    }
    return sum / static_cast<double>(seeds);
  }
};

// A ball that holds 7% of the square.
bool is_near_floor(const Observation& trial) { return bowl(trial.point) < 0.15 * 0.15; }

TEST_P(Learning, ClosesInOnAMinimum) {
  const auto near = [](Rig& rig) {
    rig.run(70, loss(bowl));
    return rig.count_last(30, is_near_floor);
  };
  EXPECT_GT(mean_over_seeds(unit_cube(2), near), 10);
}

TEST_P(Learning, LearnsFromTrialsThatWereStopped) {
  Problem problem = unit_cube(2);
  problem.early_stopping = true;
  const auto near = [](Rig& rig) {
    rig.run(70, [](Observation& trial) {
      trial.state = State::kStopped;
      trial.losses = {bowl(trial.point)};
    });
    return rig.count_last(30, is_near_floor);
  };
  EXPECT_GT(mean_over_seeds(problem, near), 10);
}

TEST_P(Learning, IsNotBlindedByDivergedTrials) {
  const auto near = [](Rig& rig) {
    rig.run(70, loss([](const Point& point) {
              const double diverged = point[1] > 0.6 ? INFINITY : point[1] > 0.3 ? NAN : 1e30;
              return point[0] > 0.7 ? diverged : bowl(point);
            }));
    return rig.count_last(30, is_near_floor);
  };
  EXPECT_GT(mean_over_seeds(unit_cube(2), near), 10);
}

TEST_P(Learning, BeginsWhereAWarmStartLeftOff) {
  const auto near = [](Rig& rig) {
    Rng rng(1);
    for (int trial = 0; trial < 100; ++trial) {
      rig.warm_start({rng.uniform(), rng.uniform()}, loss(bowl));
    }
    rig.run(10, loss(bowl));
    return rig.count_last(10, is_near_floor);
  };
  EXPECT_GT(mean_over_seeds(unit_cube(2), near), 3);
}

TEST_P(Learning, FindsTheBestChoice) {
  const auto right = [](Rig& rig) {
    rig.run(70, loss([](const Point& point) { return bowl({point[0]}) + (point[1] != 3); }));
    return rig.count_last(30, [](const Observation& trial) { return trial.point[1] == 3; });
  };
  EXPECT_GT(mean_over_seeds({.parameters = {number(), choice(5)}}, right), 15);
}

TEST_P(Learning, SteersAwayFromFailures) {
  const auto failures = [](Rig& rig) {
    rig.run(100, [](Observation& trial) {
      if (trial.point[0] > 0.7) {
        trial.state = State::kFailed;
      } else {
        trial.losses = {-trial.point[0]};
      }
    });
    EXPECT_LT(rig.best(), -0.65);
    return rig.count_last(50, [](const Observation& t) { return t.state == State::kFailed; });
  };
  EXPECT_LT(mean_over_seeds(unit_cube(1), failures, 10), 25);
}

TEST_P(Learning, IsNotSteeredByLostTrials) {
  const auto near = [](Rig& rig) {
    rig.run(40, [](Observation& trial) {
      trial.losses = {is_near_floor(trial) ? 100 : bowl(trial.point)};
      trial.state = is_near_floor(trial) ? State::kAbandoned : State::kCompleted;
    });
    rig.run(30, loss(bowl));
    return rig.count_last(30, is_near_floor);
  };
  EXPECT_GT(mean_over_seeds(unit_cube(2), near), 10);
}

TEST_P(Learning, PressesAgainstAConstraintOnResults) {
  Problem problem = unit_cube(2);
  problem.result_constraints = 1;
  const auto near = [](Rig& rig) {
    rig.run(80, [](Observation& trial) {
      trial.losses = {bowl(trial.point)};
      trial.violations = {0.8 - trial.point[0]};
    });
    EXPECT_LT(rig.best(), 0.3);
    return rig.count_last(30, [](const Observation& trial) {
      return is_near_floor({.point = {trial.point[0] - 0.5, trial.point[1]}});
    });
  };
  EXPECT_GT(mean_over_seeds(problem, near), 10);
}

INSTANTIATE_TEST_SUITE_P(Searchers, Learning,
                         testing::Values("auto", "bohb", "cmaes", "cqr", "gp", "nsga2", "tpe"),
                         name_of);

class TradeOffs : public Learning {};

// The front is where the last two coordinates are 0.3, at any first one.
TEST_P(TradeOffs, SpreadAlongTheFront) {
  Problem problem = unit_cube(3);
  problem.objectives = 2;
  const auto fifths_covered = [](Rig& rig) {
    rig.run(80, [](Observation& trial) {
      const double gap = 5 * bowl({trial.point[1], trial.point[2]});
      trial.losses = {trial.point[0] + gap, 1 - trial.point[0] + gap};
    });
    int covered = 0;
    for (int fifth = 0; fifth < 5; ++fifth) {
      covered += rig.count_last(60, [&](const Observation& trial) {
        return std::floor(trial.point[0] * 5) == fifth &&
               is_near_floor({.point = {trial.point[1], trial.point[2]}});
      }) >= 3;
    }
    return covered;
  };
  EXPECT_GT(mean_over_seeds(problem, fifths_covered), 3);
}

INSTANTIATE_TEST_SUITE_P(Searchers, TradeOffs, testing::Values("auto", "gp", "nsga2", "tpe"),
                         name_of);

TEST(RankedSample, KeepsTheBestOfALongHistoryAndRowsOfEveryAge) {
  constexpr std::size_t kRows = 20'000;
  const Problem problem = unit_cube(1);
  const Domain domain(problem.parameters);
  History history;
  RankedSample sample(200);
  Rng rng(1);
  while (history.size() < kRows) {
    const double x = rng.uniform();
    history.record(
        {.trial = std::ssize(history), .state = State::kCompleted, .point = {x}, .losses = {x}},
        problem, domain);
    if (history.size() == 1000) {
      EXPECT_EQ(sample.rows(history), history.ranked_sample(200));
    }
  }
  const std::vector<std::size_t> rows = sample.rows(history);
  ASSERT_EQ(rows.size(), 200);
  EXPECT_TRUE(std::equal(rows.begin(), rows.begin() + 100, history.ranked_sample(200).begin()));
  const auto is_old = [](std::size_t row) { return row < kRows / 2; };
  EXPECT_GT(std::count_if(rows.begin() + 100, rows.end(), is_old), 10);
}

TEST(Sobol, LearnsNothingAndCoversEvenly) {
  Rig rig("sobol", unit_cube(2));
  rig.run(64, loss(bowl));
  for (int cell = 0; cell < 64; ++cell) {
    const auto is_inside = [&](const Observation& trial) {
      return std::floor(trial.point[0] * 8) + (8 * std::floor(trial.point[1] * 8)) == cell;
    };
    EXPECT_EQ(rig.count_last(64, is_inside), 1);
  }
  EXPECT_LT(rig.count_last(30, is_near_floor), 5);
}

TEST(Gp, SendsParallelTrialsApart) {
  Rig rig("gp", unit_cube(2));
  rig.run(12, loss([](const Point& p) { return std::sin(9 * p[0]) * std::cos(7 * p[1]); }));
  std::vector<Point> batch;
  for (int worker = 0; worker < 4; ++worker) {
    const Point point = rig.start().value().point;
    for (const Point& other : batch) {
      EXPECT_GT(std::hypot(point[0] - other[0], point[1] - other[1]), 0.01);
    }
    batch.push_back(point);
  }
}

// The best loss at the first step is worse than every loss at the last step.
TEST(Gp, DoesNotTakeAnEarlyLossForAFinalOne) {
  Problem problem = unit_cube(1);
  problem.early_stopping = true;
  Rig rig("gp", problem);
  const auto after = [](double step) {
    return [step](Observation& trial) {
      trial.state = State::kStopped;
      trial.step = step;
      trial.losses = {bowl(trial.point) + (step == 1 ? 1 : 0)};
    };
  };
  for (int tenth = 0; tenth <= 10; ++tenth) {
    rig.warm_start({tenth / 10.0}, after(1));
  }
  for (const double x : {0.65, 0.75, 0.85, 0.95}) {
    rig.warm_start({x}, after(27));
  }
  EXPECT_NEAR(rig.start().value().point[0], 0.3, 0.15);
}

// Trials that stay beside a leader would take far longer to cross the cube.
TEST(Cqr, FollowsASlopeIntoItsCorner) {
  double sum = 0;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    Rig rig("cqr", unit_cube(6, seed));
    rig.run(40, loss([](const Point& p) { return std::reduce(p.begin(), p.end()); }));
    sum += rig.best();
  }
  EXPECT_LT(sum / kSeeds, 0.3);
}

TEST(Bohb, ModelsTheLargestBudgetThatHasEnoughResults) {
  Rig rig("bohb", unit_cube(1), {{"random_fraction", 0}});
  for (int trial = 0; trial < 40; ++trial) {
    rig.warm_start({trial / 40.0}, [&](Observation& seen) {
      seen.losses = {-seen.point[0]};
      seen.milestones = {{1, -seen.point[0]}};
      if (trial % 2 == 0) {
        seen.milestones.push_back({3, seen.point[0]});
      }
      if (trial > 37) {
        seen.milestones.push_back({9, -seen.point[0]});
      }
    });
  }
  EXPECT_LT(rig.start().value().point[0], 0.25);
}

TEST(CmaEs, SolvesARotatedNarrowValley) {
  Rig rig("cmaes", unit_cube(4));
  rig.run(1500, loss([](const Point& p) {
            return (1e4 * std::pow(p[0] + p[1] + p[2] + p[3] - 1.2, 2)) + bowl(p);
          }));
  EXPECT_LT(rig.best(), 1e-8);
}

std::string chosen_for(const Problem& problem) {
  return Rig("auto", problem).searcher().describe()["chosen"].as_string();
}

TEST(Auto, RecordsItsChoice) {
  Problem problem = unit_cube(3);
  EXPECT_EQ(chosen_for(problem), "gp, then cmaes from trial 300");
  problem.parameters.push_back(choice(3));
  EXPECT_EQ(chosen_for(problem), "gp, then tpe from trial 300");
  problem.objectives = 2;
  EXPECT_EQ(chosen_for(problem), "gp, then nsga2 from trial 300");
  problem.budget = 100;
  EXPECT_EQ(chosen_for(problem), "gp");
  EXPECT_EQ(chosen_for(unit_cube(100)), "tpe");
}

TEST(Auto, HandsOverWhatItHasLearntAndStillResumesExactly) {
  const auto run = [](bool resumes) {
    Rig rig("auto", unit_cube(2));
    // Abandoned trials bring `auto` to its switch without the cost of a large model.
    rig.run(260, [](Observation& trial) { trial.state = State::kAbandoned; });
    rig.run(45, loss(bowl), 3);
    if (resumes) {
      rig.resume();
    }
    rig.run(20, loss(bowl), 3);
    EXPECT_GT(rig.count_last(25, is_near_floor), 20);
    return rig.points();
  };
  EXPECT_EQ(run(false), run(true));
}

}  // namespace
}  // namespace tunewright::rig
