#include <cmath>
#include <set>

#include "base/json.h"
#include "schedule/bench.h"
#include "schedule/gain_model.h"
#include "schedule/resource_growth.h"
#include "search/numerics/gaussian_process.h"

namespace tunewright {
namespace {

using testing::HasSubstr;

Map options_with(const char* bounds) {
  return {{"time_attr", "training_iteration"},
          {"perturbation_interval", 1},
          {"synch", true},
          {"quantile_fraction", 0.5},
          {"hyperparam_bounds", parse_json(bounds)}};
}

// One synchronous round, in which each score rises by `gain` of the trial's config.
void play_round(Bench& bench, double time, std::vector<double>& scores,
                double (*gain)(const Map&)) {
  for (TrialId trial = 0; trial < std::ssize(scores); ++trial) {
    bench[trial].copied.reset();
    scores[trial] += gain(bench[trial].config);
  }
  for (TrialId trial = 0; trial < std::ssize(scores); ++trial) {
    bench.report(trial, time, scores[trial]);
  }
  for (TrialId trial = 0; trial < std::ssize(scores); ++trial) {
    scores[trial] = scores[bench[trial].copied.value_or(trial)];
  }
}

double peak_at_seven_tenths(const Map& config) {
  return 1 - std::pow(config["x"].as_double() - 0.7, 2);
}

TEST(Pb2, FindsAValueFarFromAllThatItBeganWith) {
  Bench bench("pb2", options_with(R"({"x": [0, 1]})"));
  for (const double x : {0.0, 0.05, 0.1, 0.15}) {
    bench.add_running(1, {{"x", x}});
  }
  std::vector<double> scores(4);
  for (int time = 1; time <= 15; ++time) {
    play_round(bench, time, scores, peak_at_seven_tenths);
  }
  const TrialId best = std::ranges::max_element(scores) - scores.begin();
  EXPECT_NEAR(bench[best].config["x"].as_double(), 0.7, 0.1);
}

TEST(Pb2, CopiesADonorWithoutASampleAndThenKeepsTypesAndBounds) {
  Bench bench("pb2", options_with(R"({"x": [0, 1], "net": {"n": [1.5, 9.5], "fixed": [2, 2]}})"));
  for (int trial = 0; trial < 4; ++trial) {
    bench.add_running(1, {{"x", 0.1 * trial}, {"net", Map{{"n", 3}}}, {"kept", trial}});
  }
  EXPECT_EQ(bench[0].config["net/fixed"], Value(2.0));
  std::vector<double> scores(4);
  play_round(bench, 1, scores, peak_at_seven_tenths);
  EXPECT_TRUE(bench[0].config == bench[bench[0].copied.value()].config);

  std::set<std::int64_t> seen;
  for (int time = 2; time < 8; ++time) {
    play_round(bench, time, scores, peak_at_seven_tenths);
    for (const Bench::Trial& trial : bench.trials) {
      seen.insert(trial.config["net/n"].as_int());
      EXPECT_THAT(trial.config["x"].as_double(), testing::AllOf(testing::Ge(0), testing::Le(1)));
      EXPECT_EQ(trial.config["net/fixed"], Value(2.0));
      EXPECT_GE(trial.config["kept"].as_int(), 2);
    }
  }
  EXPECT_GT(seen.size(), 1);
  EXPECT_GE(*seen.begin(), 2);
  EXPECT_LE(*seen.rbegin(), 9);
}

TEST(Pb2, OddValuesGiveNoSamples) {
  Bench bench("pb2", options_with(R"({"x": [0, 1]})"));
  bench.add_running(3);
  const double best = bench[1].config["x"].as_double();
  for (int time = 1; time < 5; ++time) {
    bench.report(0, time, kNaN);
    bench.report(1, time, kInf);
    bench.report(2, time, -kInf);
  }
  EXPECT_EQ(bench[0].config["x"].as_double(), best);
}

TEST(Pb2, NamesBadBoundsAndValues) {
  for (const char* bounds :
       {"{}", "3", R"({"a": [1, 0]})", R"({"a": {"b": [1]}})", R"({"a": 1})"}) {
    EXPECT_THAT(refusal("pb2", options_with(bounds)), HasSubstr("hyperparam_bounds")) << bounds;
  }
  Bench bench("pb2", options_with(R"({"a": {"b": [0, 1]}})"));
  EXPECT_THROW(bench.add({{"a", 1}}), InvalidArgument);
  EXPECT_THROW(bench.add({{"a", Map{{"b", "text"}}}}), InvalidArgument);
}

TEST(GainModel, ProposalsAtOneTimeDiffer) {
  GainModel model;
  for (const double x : {0.48, 0.5, 0.52}) {
    model.add({{1, 0}, {x, x}, 1});
  }
  Rng rng(1, 0);
  const std::vector<double> first = model.propose({1, 0}, rng);
  const std::vector<double> second = model.propose({1, 0}, rng);
  EXPECT_GT(std::hypot(first[0] - second[0], first[1] - second[1]), 0.5);
}

TEST(GainModel, FollowsAnOptimumThatMovesAndKeepsBoundedState) {
  GainModel model;
  Rng rng(2, 0);
  const auto feed = [&](int from, int to, double optimum) {
    for (int time = from; time < to; ++time) {
      const double x = rng.uniform();
      model.add({{1.0 * time, 0}, {x}, (0.01 * rng.normal()) - std::pow(x - optimum, 2)});
    }
    return model.propose({to - 1.0, 0}, rng).front();
  };
  EXPECT_NEAR(feed(0, 100, 0.2), 0.2, 0.1);
  EXPECT_NEAR(feed(100, 350, 0.8), 0.8, 0.1);
  for (int time = 350; time < 3000; ++time) {
    model.add({{1.0 * time, 0}, {0.5}, 0});
  }
  EXPECT_LT(model.save().as_string().size(), 1100 * 5 * sizeof(double));
}

struct Data {
  Points inputs{3};
  std::vector<double> targets;

  explicit Data(int count) {
    Rng rng(3, 0);
    while (count-- > 0) {
      inputs.add(std::vector{rng.uniform(), rng.uniform(), rng.uniform()});
      targets.push_back(rng.normal());
    }
  }
  [[nodiscard]] GaussianProcess process(const std::vector<double>& parameters) const {
    return {make_time_varying_kernel, parameters, inputs, targets};
  }
};

// The slope of `function` along one axis, by central differences.
template <typename Function>
double slope(const Function& function, std::vector<double> at, std::size_t axis) {
  constexpr double kStep = 1e-6;
  at[axis] += kStep;
  const double above = function(at);
  at[axis] -= 2 * kStep;
  return (above - function(at)) / (2 * kStep);
}

TEST(TimeVaryingKernel, GradientsAgreeWithFiniteDifferences) {
  const Data data(12);
  const std::vector parameters{0.3, -0.5, std::log(0.3), -2.0};
  const GaussianProcess process = data.process(parameters);
  const auto likelihood = [&](const auto& at) { return data.process(at).log_likelihood(); };
  for (std::size_t axis = 0; axis < parameters.size(); ++axis) {
    EXPECT_NEAR(process.log_likelihood_gradient()[axis], slope(likelihood, parameters, axis), 1e-5);
  }
  const std::vector x{0.4, 0.6, 0.1};
  std::vector<double> means(3);
  std::vector<double> variances(3);
  process.predict(x, means, variances);
  for (std::size_t axis = 0; axis < x.size(); ++axis) {
    EXPECT_NEAR(means[axis], slope([&](auto& at) { return process.predict(at).mean; }, x, axis),
                1e-5);
    EXPECT_NEAR(variances[axis],
                slope([&](auto& at) { return process.predict(at).variance; }, x, axis), 1e-5);
  }
}

TEST(TimeVaryingKernel, LeadingLikelihoodsAreThoseOfShorterWindows) {
  const std::vector parameters{0.0, 0.0, -2.0, -2.0};
  const std::vector<double> leading = Data(20).process(parameters).leading_log_likelihoods();
  for (const int count : {1, 7, 20}) {
    EXPECT_NEAR(leading[count - 1], Data(count).process(parameters).log_likelihood(), 1e-9);
  }
}

TEST(Growth, SharesWhatIsIdleAndNeverGoesBelowTheBase) {
  Growth growth{.base = {.cpu = 1}, .step = {.cpu = 1}, .total = {.cpu = 8}, .others = {.cpu = 2}};
  EXPECT_EQ(growth.free_steps(), 5);
  EXPECT_EQ(growth.fair_steps(3), 2);
  EXPECT_EQ(growth.kept_steps({.cpu = 4}), 3);
  growth.others.cpu = 6;
  EXPECT_EQ(growth.fair_steps(3), 1);
  EXPECT_EQ(growth.kept_steps({.cpu = 4}), 1);
  growth.others.cpu = 20;
  EXPECT_EQ(growth.fair_steps(21), 0);

  growth = {.base = {.cpu = 0.1}, .step = {.cpu = 0.1}, .total = {.cpu = 0.3}};
  EXPECT_EQ(growth.fair_steps(1), 2);
  growth.most_steps = 1;
  EXPECT_EQ(growth.fair_steps(1), 1);
  growth.step.gpu = 1;
  EXPECT_EQ(growth.free_steps(), 0);
}

}  // namespace
}  // namespace tunewright
