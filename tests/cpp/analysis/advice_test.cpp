#include "analysis/advice.h"

#include <algorithm>
#include <cmath>
#include <iostream>

#include "base/random.h"
#include "store/journal_fixture.h"
#include "tunewright/study.h"

namespace tunewright::testing {
namespace {

using analysis::Advice;

constexpr int kPlantedRuns = 10;
constexpr int kQuietRuns = 60;
constexpr int kOneInTwenty = kQuietRuns / 20;

struct Point {
  double x = 0;
  double log_lr = 0;  // in [-4, 0]
  double width = 0;
  bool is_adam = false;
  TrialId number = 0;
};
// NaN fails the trial.
using Loss = std::function<double(const Point&, Rng&)>;
// A trial's value at a step, given its true loss.
using Learning = std::function<double(double loss, int step, Rng& own)>;

double bowl(const Point& point, Rng& rng) {
  return std::pow(point.x - 0.55, 2) + (0.03 * std::pow(point.log_lr + 2.2, 2)) +
         (0.02 * rng.normal());
}

class AdviceTest : public ScratchTest {
 protected:
  std::vector<Advice> search(const std::string& searcher, int trials, const Loss& loss, int seed,
                             Mode mode = Mode::kMin) {
    fs::remove_all(directory);
    Study study(
        {{"x", uniform(0, 1)},
         {"lr", loguniform(1e-4, 1)},
         {"width", randint(1, 6)},
         {"idle", uniform(-1, 1)},
         {"optimizer", choice({"adam", "sgd", "lion"})}},
        {.objectives = {{"loss", mode}}, .searcher = searcher, .seed = seed, .path = directory});
    Rng rng(seed, 1);
    for (int trial = 0; trial < trials; ++trial) {
      const Map config = study.ask().config;
      const double value =
          loss({config["x"].as_double(), std::log10(config["lr"].as_double()),
                config["width"].as_double(), config["optimizer"] == Value("adam"), trial},
               rng);
      std::isnan(value) ? study.fail(trial, "it diverged") : study.tell(trial, value);
    }
    study.close();
    return analysis::advise(directory);
  }

  // Asynchronous halving, in which the best third goes on at steps 1, 3 and 9.
  std::vector<Advice> halve(int trials, const Learning& learning, int seed) {
    constexpr int kSteps = 18;
    fs::remove_all(directory);
    Facts facts;
    std::map<int, std::vector<double>> rungs = {{1, {}}, {3, {}}, {9, {}}};
    for (TrialId trial = 0; trial < trials; ++trial) {
      const double loss = Rng(seed, trial).normal();
      facts.insert(facts.end(), {created(trial), started(trial)});
      bool goes_on = true;
      for (int step = 1; goes_on && step <= kSteps; ++step) {
        Rng own(seed + 1000, trial);
        const double value = learning(loss, step, own) + (0.1 * Rng(own(), step).normal());
        facts.push_back(reported(trial, step, {{"loss", value}, {"training_iteration", step}}));
        if (rungs.contains(step)) {
          rungs[step].push_back(value);
          goes_on =
              3 * std::ranges::count_if(rungs[step], [&](double each) { return each < value; }) <
              std::ssize(rungs[step]);
        }
      }
      facts.push_back(ended(trial, EndReason::kScheduler));
    }
    {
      Store store(directory);
      store.set_definition(
          {{"scheduler",
            Map{{"metric", "loss"}, {"mode", "min"}, {"grace_period", 1}, {"max_t", kSteps}}}});
      store.commit(facts);
    }
    return analysis::advise(directory);
  }

  // In how many runs some advice has all these words.
  static int runs_with(int runs, const std::vector<std::string>& words,
                       const std::function<std::vector<Advice>(int seed)>& run) {
    int count = 0;
    for (int seed = 0; seed < runs; ++seed) {
      count +=
          std::ranges::any_of(run(seed),
                              [&](const Advice& advice) {
                                return std::ranges::all_of(words, [&](const std::string& word) {
                                  return advice.text.find(word) != std::string::npos;
                                });
                              })
              ? 1
              : 0;
    }
    std::cout << ::testing::UnitTest::GetInstance()->current_test_info()->name() << ": advice in "
              << count << " of " << runs << " runs\n";
    return count;
  }
};

TEST_F(AdviceTest, FindsABestValueBeyondARange) {
  const Loss loss = [](const Point& point, Rng& rng) {
    return std::pow(point.x - 1.3, 2) + (0.03 * std::pow(point.log_lr + 2, 2)) +
           (0.02 * rng.normal());
  };
  for (const char* searcher : {"random", "tpe"}) {
    EXPECT_GE(runs_with(kPlantedRuns, {"of x sit at the upper end", "near 1,"},
                        [&](int seed) { return search(searcher, 80, loss, seed); }),
              8)
        << searcher;
  }
}

TEST_F(AdviceTest, IsSilentAboutABestValueJustInsideARange) {
  const Loss loss = [](const Point& point, Rng&) { return std::pow(point.x - 0.9, 2); };
  for (const char* searcher : {"random", "tpe"}) {
    EXPECT_LE(runs_with(kPlantedRuns, {"of x sit"},
                        [&](int seed) { return search(searcher, 120, loss, seed); }),
              1)
        << searcher;
  }
}

TEST_F(AdviceTest, FindsTheEndsOfLogarithmicAndWholeRangesWhenMaximising) {
  const Loss by_rate = [](const Point& point, Rng& rng) {
    return -point.log_lr + (0.2 * rng.normal());
  };
  const Loss by_width = [](const Point& point, Rng& rng) {
    return point.width + (0.3 * rng.normal());
  };
  EXPECT_GE(runs_with(kPlantedRuns, {"of lr sit at the lower end", "near 0.0001"},
                      [&](int seed) { return search("random", 80, by_rate, seed, Mode::kMax); }),
            8);
  EXPECT_GE(runs_with(kPlantedRuns, {"of width sit at the upper end", "at 5,"},
                      [&](int seed) { return search("random", 80, by_width, seed, Mode::kMax); }),
            8);
}

TEST_F(AdviceTest, IsQuietAboutAnOptimumWithinTheRanges) {
  for (const char* searcher : {"random", "tpe"}) {
    EXPECT_LT(runs_with(kQuietRuns, {},
                        [&](int seed) { return search(searcher, 20 + seed, bowl, seed); }),
              kOneInTwenty)
        << searcher;
  }
}

TEST_F(AdviceTest, IsQuietAboutNoiseWithALongTail) {
  const Loss noise = [](const Point&, Rng& rng) { return std::exp(2 * rng.normal()); };
  EXPECT_LT(
      runs_with(kQuietRuns, {}, [&](int seed) { return search("tpe", 20 + seed, noise, seed); }),
      kOneInTwenty);
}

TEST_F(AdviceTest, FindsTheRegionWhereTrialsFail) {
  const Loss loss = [](const Point& point, Rng& rng) {
    return rng.chance(point.log_lr > -0.8 ? 0.9 : 0.02) ? NAN : bowl(point, rng);
  };
  EXPECT_GE(runs_with(kPlantedRuns, {"Failures cluster where lr is at least 0.", "\"it diverged\""},
                      [&](int seed) { return search("random", 60, loss, seed); }),
            8);
}

TEST_F(AdviceTest, FindsARegionOfTwoConditions) {
  const Loss loss = [](const Point& point, Rng& rng) {
    return point.is_adam && point.x < 0.4 ? NAN : bowl(point, rng);
  };
  EXPECT_GE(
      runs_with(kPlantedRuns, {"optimizer is adam", " and ", "x is at most 0.", "against none"},
                [&](int seed) { return search("random", 100, loss, seed); }),
      8);
}

TEST_F(AdviceTest, IsQuietAboutFailuresByChanceOrByAnOutage) {
  const Loss by_chance = [](const Point& point, Rng& rng) {
    return rng.chance(0.2) ? NAN : bowl(point, rng);
  };
  const Loss outage = [](const Point& point, Rng& rng) {
    return point.number >= 35 && point.number < 47 ? NAN : bowl(point, rng);
  };
  for (const Loss& loss : {by_chance, outage}) {
    EXPECT_LT(runs_with(kQuietRuns, {},
                        [&](int seed) {
                          return search(seed % 2 == 0 ? "random" : "tpe", 60, loss, seed);
                        }),
              kOneInTwenty);
  }
}

TEST_F(AdviceTest, NeedsEnoughTrials) {
  const Loss loss = [](const Point& point, Rng&) { return point.x > 0.5 ? NAN : point.x; };
  EXPECT_THAT(search("random", analysis::kMinForAdvice - 1, loss, 0), ::testing::IsEmpty());
}

TEST_F(AdviceTest, FindsAGracePeriodThatEndsBeforeTrialsShowTheirWorth) {
  const Learning slow = [](double loss, int step, Rng& own) {
    return step < 5 ? own.normal() : loss;
  };
  EXPECT_GE(runs_with(kPlantedRuns, {"judged too early", "Raise grace_period to about 5."},
                      [&](int seed) { return halve(200, slow, seed); }),
            8);
}

TEST_F(AdviceTest, IsQuietWhereEarlyValuesAreAGoodGuideOrAsGoodAsAny) {
  const Learning steady = [](double loss, int step, Rng& own) {
    return loss + ((3 + (0.4 * own.normal())) / step);
  };
  const Learning noise = [](double loss, int step, Rng& own) {
    return loss + (0.5 * Rng(own(), step).normal());
  };
  for (const Learning& learning : {steady, noise}) {
    EXPECT_LT(
        runs_with(kQuietRuns, {}, [&](int seed) { return halve(40 + (2 * seed), learning, seed); }),
        kOneInTwenty);
  }
}

}  // namespace
}  // namespace tunewright::testing
