// What every built-in searcher promises, whether or not it learns.
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <set>

#include "base/random.h"
#include "rig.h"
#include "search/registry.h"
#include "tunewright/error.h"

namespace tunewright::rig {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Conformance : public testing::TestWithParam<std::string_view> {
 protected:
  static Rig rig_for(Problem problem) { return {std::string(GetParam()), std::move(problem)}; }
  static bool is_one_of(const std::set<std::string_view>& names) {
    return names.contains(GetParam());
  }
  static Problem mixed(std::uint64_t seed = 0) {
    return {.parameters = {number(-1, 2), integer(0, 20), choice(3)}, .seed = seed};
  }

  // The refusal must name a searcher that takes the problem.
  static void expect_refusal(const Problem& problem) {
    EXPECT_THAT([&] { rig_for(problem); }, ThrowsMessage<InvalidArgument>(HasSubstr("'tpe'")));
    EXPECT_NO_THROW(Rig("tpe", problem));
  }
};

void expect_value_of(const Parameter& parameter, double value) {
  ASSERT_TRUE(std::isfinite(value));
  EXPECT_GE(value, parameter.low);
  EXPECT_LE(value, parameter.high);
  const double step = parameter.kind == Parameter::Kind::kCategorical ? 1 : parameter.step;
  if (step > 0) {
    const double steps = (value - (std::isfinite(parameter.low) ? parameter.low : 0)) / step;
    EXPECT_NEAR(steps, std::round(steps), 1e-9);
  }
}

TEST_P(Conformance, KeepsToBoundsStepsAndChoices) {
  Parameter normal{.kind = Parameter::Kind::kNormal, .low = -INFINITY, .high = INFINITY, .sd = 2};
  Problem problem{.parameters = {number(-3, 1e6), logarithmic(number(1e-9, 0.1)), integer(3, 9, 3),
                                 logarithmic(integer(1, 1000)), number(0, 0.9, 0.1), choice(4),
                                 number(2, 2), integer(5, 5), choice(1), normal}};
  normal.step = 0.5;
  problem.parameters.push_back(normal);
  for (const double direction : {-1.0, 1.0}) {
    Rig rig = rig_for(problem);
    // This objective's minimum lies on a bound in every coordinate.
    rig.run(40, loss([&](const Point& point) {
              double sum = 0;
              for (std::size_t axis = 0; axis < point.size(); ++axis) {
                expect_value_of(problem.parameters[axis], point[axis]);
                sum += problem.parameters[axis].to_unit(point[axis]);
              }
              return direction * sum;
            }));
    EXPECT_EQ(rig.distinct_points(), 40);
  }
}

TEST_P(Conformance, UsesUpAFiniteSpaceWithoutRepeats) {
  for (const std::vector<Parameter>& parameters :
       {std::vector{choice(3), integer(1, 4)}, {number(0, 0.5, 0.1), integer(3, 6, 3)}}) {
    Rig rig = rig_for({.parameters = parameters});
    rig.run(50, loss(bowl), 4);
    EXPECT_EQ(rig.trials().size(), 12);
    EXPECT_EQ(rig.distinct_points(), 12);
  }
}

TEST_P(Conformance, RepeatsOnRequest) {
  Rig rig = rig_for({.parameters = {choice(3), integer(1, 4)}, .allow_repeats = true});
  rig.run(40, loss(bowl), 4);
  EXPECT_EQ(rig.trials().size(), 40);
}

TEST_P(Conformance, ASpaceWithoutParametersHasOnePoint) {
  Rig rig = rig_for({});
  rig.run(3, loss(bowl));
  EXPECT_EQ(rig.trials().size(), 1);
}

TEST_P(Conformance, ParallelTrialsDiffer) {
  Rig rig = rig_for(unit_cube(1));
  rig.run(30, loss([](const Point& point) { return -point[0]; }), 8);
  EXPECT_EQ(rig.distinct_points(), 30);
}

TEST_P(Conformance, GoesOnWhileNothingHasEnded) {
  Rig rig = rig_for(mixed());
  rig.run(60, loss(bowl), 60);
  EXPECT_EQ(rig.distinct_points(), 60);
}

TEST_P(Conformance, ConditionalParametersExistExactlyWhereTheyShould) {
  const Problem problem{.parameters = {choice(2), only_if(0, 1, choice(3)), only_if(1, 2, number()),
                                       only_if(0, 0, integer(0, 99))}};
  if (is_one_of({"cmaes"})) {
    return expect_refusal(problem);
  }
  Rig rig = rig_for(problem);
  rig.run(50, loss([](const Point& point) {
            EXPECT_EQ(!std::isnan(point[1]), point[0] == 1);
            EXPECT_EQ(!std::isnan(point[2]), point[1] == 2);
            EXPECT_EQ(!std::isnan(point[3]), point[0] == 0);
            return bowl(point);
          }));
  EXPECT_EQ(rig.distinct_points(), 50);

  Rig finite = rig_for({.parameters = {choice(2), only_if(0, 1, integer(1, 20))}});
  finite.run(50, loss(bowl));
  EXPECT_EQ(finite.trials().size(), 21);
}

TEST_P(Conformance, NeverBreaksAConstraintOnParameters) {
  Problem problem = unit_cube(2);
  problem.allows = [](const Point& point) { return point[0] < point[1]; };
  Rig rig = rig_for(problem);
  rig.run(40, loss([](const Point& point) {
            EXPECT_LT(point[0], point[1]);
            return point[1] - point[0];
          }));
  EXPECT_EQ(rig.distinct_points(), 40);

  problem.parameters = {integer(1, 6), integer(1, 6)};
  Rig finite = rig_for(problem);
  finite.run(40, loss(bowl));
  EXPECT_EQ(finite.trials().size(), 15);
}

TEST_P(Conformance, AnImpossibleConstraintIsAnError) {
  for (const Parameter& parameter : {number(), integer(0, 5)}) {
    Rig rig = rig_for({.parameters = {parameter}, .allows = [](const Point&) { return false; }});
    EXPECT_THAT([&] { rig.start(); }, ThrowsMessage<InvalidArgument>(HasSubstr("constraints")));
  }
}

TEST_P(Conformance, SurvivesAnyLosses) {
  const std::vector<std::vector<double>> cycles{{NAN},
                                                {INFINITY},
                                                {-INFINITY},
                                                {1},
                                                {1e308, -1e308, 0},
                                                {1e-310, 2e-310},
                                                {NAN, 0.3, INFINITY, 0.2, -INFINITY}};
  for (const std::vector<double>& cycle : cycles) {
    Problem problem = mixed();
    problem.result_constraints = cycle.size() % 2;
    Rig rig = rig_for(problem);
    rig.run(30, [&](Observation& trial) {
      for (std::size_t axis = 0; axis < trial.point.size(); ++axis) {
        expect_value_of(problem.parameters[axis], trial.point[axis]);
      }
      trial.losses = {cycle[trial.trial % cycle.size()]};
      trial.violations.assign(problem.result_constraints, cycle[(trial.trial / 2) % cycle.size()]);
    });
    EXPECT_EQ(rig.distinct_points(), 30);
  }
}

TEST_P(Conformance, SurvivesTrialsThatEndWithoutLosses) {
  for (const State state : {State::kFailed, State::kAbandoned, State::kStopped}) {
    Rig rig = rig_for(mixed());
    rig.run(30, [&](Observation& trial) { trial.state = state; });
    EXPECT_EQ(rig.distinct_points(), 30);
  }
}

TEST_P(Conformance, TakesSeveralObjectivesOrRefuses) {
  for (const std::size_t objectives : {2, 3, 6}) {
    Problem problem = mixed();
    problem.objectives = objectives;
    if (is_one_of({"bohb", "cmaes", "cqr"}) || (is_one_of({"gp"}) && objectives > 4)) {
      expect_refusal(problem);
      continue;
    }
    Rig rig = rig_for(problem);
    rig.run(30, [&](Observation& trial) {
      for (std::size_t objective = 0; objective < objectives; ++objective) {
        trial.losses.push_back(std::sin(trial.point[0] + static_cast<double>(2 * objective)));
      }
      const std::array<double, 4> oddities{NAN, INFINITY, -INFINITY, 0};
      trial.losses[1] += trial.trial % 5 == 0 ? oddities[(trial.trial / 5) % 4] : 0;
    });
    EXPECT_EQ(rig.distinct_points(), 30);
  }
}

TEST_P(Conformance, TheSeedDecidesThePoints) {
  const auto points_with = [](std::uint64_t seed) {
    Rig rig = rig_for(mixed(seed));
    rig.run(30, loss(bowl));
    return rig.points();
  };
  const std::vector<Point> points = points_with(1);
  EXPECT_EQ(points, points_with(1));
  EXPECT_NE(points, points_with(2));
}

// Three workers, with partial results, early stops, failures and lost trials.
std::vector<Point> eventful_run(Rig rig, std::size_t resume_every) {
  rig.warm_start({0.5, 3, 1}, loss(bowl));
  std::vector<Observation> running;
  for (std::size_t turn = 1; turn <= 70; ++turn) {
    running.push_back(rig.start().value());
    for (Observation& trial : running) {
      trial.losses = {bowl(trial.point) + (1 / ++trial.step)};
      trial.milestones.push_back({trial.step, trial.losses[0]});
      rig.report(trial);
    }
    if (running.size() == 3) {
      const auto ending = running.begin() + static_cast<std::ptrdiff_t>(turn * turn % 7 % 3);
      const std::array states{State::kCompleted, State::kStopped, State::kCompleted, State::kFailed,
                              State::kCompleted, State::kStopped, State::kAbandoned};
      rig.finish(*ending, [&](Observation& trial) { trial.state = states[turn % states.size()]; });
      running.erase(ending);
    }
    if (turn % resume_every == 0) {
      rig.resume();
    }
  }
  return rig.points();
}

TEST_P(Conformance, ResumesExactly) {
  for (const bool early_stopping : {false, true}) {
    Problem problem = mixed(7);
    problem.early_stopping = early_stopping;
    EXPECT_EQ(eventful_run(rig_for(problem), 1000), eventful_run(rig_for(problem), 5));
  }
}

// A searcher may keep its model while no result comes in.
TEST_P(Conformance, ResumesExactlyWithinABatch) {
  const auto points = [](bool resumes) {
    Rig rig = rig_for(mixed());
    for (int batch = 0; batch < 8; ++batch) {
      std::vector<Observation> running;
      while (running.size() < 6) {
        running.push_back(rig.start().value());
        if (resumes) {
          rig.resume();
        }
      }
      for (const Observation& trial : running) {
        rig.finish(trial, loss(bowl));
      }
    }
    return rig.points();
  };
  EXPECT_EQ(points(false), points(true));
}

// Models then hold only a part of the history.
TEST_P(Conformance, ResumesExactlyPastTenThousandTrials) {
  const auto points = [](bool resumes) {
    Rig rig = rig_for(unit_cube(2));
    Rng rng(1);
    for (int round = 0; round < 3; ++round) {
      for (int trial = 0; trial < 4000; ++trial) {
        rig.warm_start({rng.uniform(), rng.uniform()}, loss(bowl));
      }
      if (resumes && round == 2) {
        rig.resume();
      }
      rig.run(3, loss(bowl));
    }
    return rig.points();
  };
  EXPECT_EQ(points(false), points(true));
}

TEST_P(Conformance, ResumesExactlyAfterATrialHasRunAgain) {
  const auto points = [](bool resumes) {
    Rig rig = rig_for(mixed());
    rig.run(30, loss(bowl));
    rig.finish(rig.trials()[3], loss([](const Point&) { return -1; }));
    if (resumes) {
      rig.resume();
    }
    rig.run(10, loss(bowl));
    return rig.points();
  };
  EXPECT_EQ(points(false), points(true));
}

TEST_P(Conformance, RefusesAnObservationOfAnotherProblem) {
  Rig rig = rig_for(unit_cube(2));
  EXPECT_THAT([&] { rig.warm_start({0.5}, loss(bowl)); },
              ThrowsMessage<InvalidArgument>(HasSubstr("1 parameters")));
  const auto two_losses = [](Observation& trial) { trial.losses = {1, 2}; };
  EXPECT_THAT([&] { rig.warm_start(Point(2, 0.5), two_losses); },
              ThrowsMessage<InvalidArgument>(HasSubstr("2 objectives")));
}

TEST_P(Conformance, ItsDescriptionBuildsItAgain) {
  const Map description = rig_for(mixed()).searcher().describe();
  EXPECT_EQ(description["name"].as_string(), GetParam());
  EXPECT_EQ(Rig(std::string(GetParam()), mixed(), description).searcher().describe(), description);
  const Map unknown{{"speed", 3}};
  EXPECT_THAT([&] { make_searcher(GetParam(), unknown); },
              ThrowsMessage<InvalidArgument>(HasSubstr("speed")));
}

INSTANTIATE_TEST_SUITE_P(Searchers, Conformance, testing::ValuesIn(searcher_names()),
                         [](const auto& test) { return std::string(test.param); });

TEST(Registry, RefusesUnknownNamesAndOptionsOutOfRange) {
  EXPECT_THAT([] { make_searcher("tpf"); }, ThrowsMessage<InvalidArgument>(HasSubstr("tpe")));
  for (const auto& [name, option] : {std::pair{"tpe", "candidates"},
                                     {"gp", "startup_trials"},
                                     {"cqr", "startup_trials"},
                                     {"cmaes", "population"},
                                     {"nsga2", "population"},
                                     {"bohb", "top_n_percent"}}) {
    const Map options{{option, 0}};
    EXPECT_THAT(([&, name = name] { make_searcher(name, options); }),
                ThrowsMessage<InvalidArgument>(HasSubstr(option)));
  }
}

}  // namespace
}  // namespace tunewright::rig
