#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/random.h"
#include "search/numerics/gaussian_process.h"
#include "search/numerics/improvement.h"
#include "search/numerics/minimise.h"
#include "search/numerics/pareto.h"
#include "search/numerics/parzen.h"
#include "search/numerics/quantile_trees.h"
#include "search/numerics/warping.h"

namespace tunewright {
namespace {

using Numbers = std::vector<double>;

void expect_gradient(const std::function<double(const Numbers&)>& function, const Numbers& at,
                     const Numbers& gradient) {
  constexpr double kStep = 1e-6;
  ASSERT_EQ(gradient.size(), at.size());
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    Numbers above = at;
    Numbers below = at;
    above[axis] += kStep;
    below[axis] -= kStep;
    const double slope = (function(above) - function(below)) / (2 * kStep);
    EXPECT_NEAR(gradient[axis], slope, 1e-5 * (1 + std::abs(slope))) << "axis " << axis;
  }
}

// Two numbers and a choice; the second number has no effect. The number of points exceeds the panel
// width and is not a multiple of it.
class ProcessTest : public testing::Test {
 protected:
  ProcessTest() {
    Rng rng(1);
    for (int index = 0; index < 45; ++index) {
      const Numbers input{rng.uniform(), rng.uniform(), static_cast<double>(rng.below(3))};
      inputs.add(input);
      targets.push_back(std::sin(6 * input[0]) + (input[2] == 1 ? 0.5 : 0));
    }
  }

  [[nodiscard]] GaussianProcess with(const Numbers& chosen) const {
    return {make_matern, chosen, inputs, targets};
  }

  Points inputs{3};
  Numbers targets;
  Numbers parameters{-1, -0.3, 0.4, 0.2, -5};
  Numbers query{0.41, 0.77, 2};
};

TEST_F(ProcessTest, LikelihoodGradientMatchesFiniteDifferences) {
  expect_gradient([&](const Numbers& at) { return with(at).log_likelihood(); }, parameters,
                  with(parameters).log_likelihood_gradient());
}

TEST_F(ProcessTest, PredictionGradientsMatchFiniteDifferences) {
  const GaussianProcess process = with(parameters);
  Numbers of_mean(3);
  Numbers of_variance(3);
  process.predict(query, of_mean, of_variance);
  of_mean.pop_back();  // a choice has no slope
  of_variance.pop_back();
  const auto near = [&](const Numbers& at) { return process.predict(Numbers{at[0], at[1], 2}); };
  const Numbers at{query[0], query[1]};
  expect_gradient([&](const Numbers& x) { return near(x).mean; }, at, of_mean);
  expect_gradient([&](const Numbers& x) { return near(x).variance; }, at, of_variance);
}

TEST_F(ProcessTest, PredictsTheSameInBulk) {
  const GaussianProcess process = with(parameters);
  const std::vector<Prediction> bulk = process.predict(inputs);
  ASSERT_EQ(bulk.size(), inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Prediction single = process.predict(inputs[index]);
    EXPECT_NEAR(bulk[index].mean, single.mean, 1e-9);
    EXPECT_NEAR(bulk[index].variance, single.variance, 1e-9);
    EXPECT_NEAR(process.fitted(index), single.mean, 1e-9);
  }
}

TEST_F(ProcessTest, APendingPointLowersOnlyTheVariance) {
  GaussianProcess process = with(parameters);
  const Prediction before = process.predict(query);
  process.add_pending(query);
  const double noise = std::exp(parameters.back());
  EXPECT_NEAR(process.predict(query).mean, before.mean, 1e-9);
  EXPECT_NEAR(process.predict(query).variance, before.variance * noise / (before.variance + noise),
              1e-9);
}

TEST_F(ProcessTest, AFitFindsWhichAxisMatters) {
  std::vector<Prior> priors(4, {0, 2, -6, 6});
  priors.push_back({-8, 3, -16, 0});
  const Numbers fitted = fit_parameters(make_matern, inputs, targets, priors);
  EXPECT_GT(fitted[1], fitted[0] + 2);
  EXPECT_NEAR(with(fitted).predict(query).mean, std::sin(6 * query[0]), 0.01);
}

TEST_F(ProcessTest, EqualInputsWithoutNoiseStayFinite) {
  for (int copy = 0; copy < 5; ++copy) {
    inputs.add(query);
    targets.push_back(1);
  }
  parameters.back() = -60;
  EXPECT_NEAR(with(parameters).predict(query).mean, 1, 1e-3);
}

TEST(Improvement, SlopesMatchFiniteDifferencesFarIntoTheTail) {
  for (const auto function : {log_expected_improvement, log_probability_below}) {
    for (const double mean : {-3.0, 0.1, 4.0, 17.0, 18.0, 90.0}) {
      const ValueAndGradient sloped = function({mean, 0.5}, 0);
      expect_gradient([&](const Numbers& at) { return function({at[0], at[1]}, 0).value; },
                      {mean, 0.5}, {sloped.by_mean, sloped.by_variance});
    }
    EXPECT_NEAR(function({25 - 1e-9, 1}, 0).value, function({25 + 1e-9, 1}, 0).value, 1e-6);
  }
  EXPECT_NEAR(log_expected_improvement({0, 4}, 0).value, std::log(2 / std::numbers::pi) / 2, 1e-12);
}

TEST(Improvement, HypervolumeGainMatchesSamplingAndFiniteDifferences) {
  const std::vector<Numbers> front{{0.2, 0.7, 0.5}, {0.6, 0.3, 0.4}, {0.5, 0.5, 0.1}};
  const ImprovementRegion region(front, {1, 1, 1});
  std::vector<ValueAndGradient> slopes(3);
  const auto log_gain = [&](const Numbers& at) {
    const std::vector<Prediction> predictions{{at[0], at[1]}, {at[2], at[3]}, {at[4], at[5]}};
    return region.log_expected_gain(predictions, slopes);
  };
  const Numbers at{0.4, 0.01, 0.3, 0.02, 0.35, 0.015};
  const double gain = std::exp(log_gain(at));
  Numbers gradient;
  for (const ValueAndGradient& slope : slopes) {
    gradient.insert(gradient.end(), {slope.by_mean, slope.by_variance});
  }
  expect_gradient(log_gain, at, gradient);

  // The volume of the points that nothing on the front dominates, and that an outcome does.
  constexpr int kDraws = 50'000;
  Rng rng(2);
  double volume = 0;
  for (int draw = 0; draw < kDraws; ++draw) {
    Numbers point(3);
    double box = 1;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const double outcome = at[2 * axis] + (std::sqrt(at[(2 * axis) + 1]) * rng.normal());
      point[axis] = rng.uniform(outcome, 1);
      box *= std::max(1 - outcome, 0.0);
    }
    const auto beats = [&](const Numbers& member) { return dominates(member, point); };
    volume += std::ranges::none_of(front, beats) ? box / kDraws : 0;
  }
  EXPECT_NEAR(gain, volume, 0.003);
}

TEST(Minimise, StopsOnABoundOrBeforeAValueThatIsNotFinite) {
  const auto valley = [](std::span<const double> x, std::span<double> gradient) {
    const double bend = x[1] - (x[0] * x[0]);
    gradient[0] = (-400 * x[0] * bend) - (2 * (1 - x[0]));
    gradient[1] = 200 * bend;
    return x[0] > 0.8 ? NAN : (100 * bend * bend) + ((1 - x[0]) * (1 - x[0]));
  };
  Numbers x{-1, 1};
  EXPECT_NEAR(minimise(valley, x, {{-2, -2}, {0.5, 2}}), 0.25, 1e-6);
  EXPECT_NEAR(x[1], 0.25, 1e-4);
  EXPECT_LE(minimise(valley, x, {{-2, -2}, {2, 2}}), 0.25 + 1e-6);
  EXPECT_LE(x[0], 0.8);
}

TEST(Pareto, EachFrontIsWhatTheLaterOnesDoNotDominate) {
  Rng rng(3);
  for (const std::size_t objectives : {2, 3}) {
    std::vector<Numbers> values(60, Numbers(objectives));
    for (Numbers& point : values) {
      std::ranges::generate(point, [&] { return static_cast<double>(rng.below(6)); });
    }
    const std::vector<Losses> points(values.begin(), values.end());
    std::vector<Losses> left = points;
    for (const std::vector<std::size_t>& front : pareto_fronts(points, points.size())) {
      std::vector<Losses> beaten;
      for (const Losses point : left) {
        const bool is_beaten =
            std::ranges::any_of(left, [&](Losses x) { return dominates(x, point); });
        const auto is_it = [&](std::size_t index) { return points[index].data() == point.data(); };
        EXPECT_NE(std::ranges::any_of(front, is_it), is_beaten);
        if (is_beaten) {
          beaten.push_back(point);
        }
      }
      left = beaten;
    }
    EXPECT_TRUE(left.empty());
  }
}

TEST(Pareto, EndsAndLonelyPointsComeFirst) {
  const std::vector<Numbers> values{{9, 9}, {1, 8}, {0, 9}, {2, 7}, {9, 0}, {5, 4}};
  EXPECT_EQ(crowded_order(std::vector<Losses>(values.begin(), values.end())),
            (std::vector<std::size_t>{2, 4, 5, 3, 1, 0}));
}

TEST(Parzen, IntegratesToOne) {
  Parzen density(2);
  density.set(0, Numbers{0.4, 1}, 2);
  density.set(1, Numbers{0.6, 2}, 0.5);
  density.set(70, Numbers{0.5, 0}, 9);
  density.set_weight(70, 0);
  Numbers queries;
  for (int cell = 0; cell < 600; ++cell) {
    queries.insert(queries.end(), {((cell % 200) + 0.5) / 200, std::floor(cell / 200.0)});
  }
  double mass = 0;
  for (const double value : density.log_densities({{{0.05}, {0.3, 3}}}, queries)) {
    mass += std::exp(value) / 200;
  }
  EXPECT_NEAR(mass, 1, 1e-4);
}

TEST(QuantileTrees, CoverTheirShareOnBothSidesOfAJump) {
  Rng rng(4);
  Points points(2);
  Numbers targets;
  for (int index = 0; index < 600; ++index) {
    points.add(Numbers{rng.uniform(), rng.uniform()});
    targets.push_back(points[index][0] < 0.5 ? rng.uniform() : 5 + (2 * rng.uniform()));
  }
  for (const double level : {0.25, 0.75}) {
    const QuantileTrees trees(BinnedPoints(points), targets, level);
    EXPECT_NEAR(trees.predict(Numbers{0.25, 0.5}), level, 0.25);
    EXPECT_NEAR(trees.predict(Numbers{0.75, 0.5}), 5 + (2 * level), 0.5);
  }
}

TEST(Warping, KeepsTheOrderAndTamesOutliers) {
  const Numbers targets = warp_losses(Numbers{-INFINITY, 1, 2, 3, 1e6, INFINITY, NAN}, 0.5).targets;
  EXPECT_TRUE(std::ranges::is_sorted(targets));
  EXPECT_EQ(targets[0], targets[1]);
  EXPECT_GT(targets[2] - targets[1], (targets[4] - targets[1]) / 50);
  EXPECT_GT(targets[5], targets[4]);
  EXPECT_EQ(targets[5], targets[6]);

  const Numbers violations = warp_violations(Numbers{-1e9, -1, 0, 1e-3, INFINITY});
  EXPECT_TRUE(std::ranges::is_sorted(violations));
  EXPECT_LT(violations[2], 0);
  EXPECT_GT(violations[3], 0);
  EXPECT_TRUE(std::isfinite(violations[4]));
}

}  // namespace
}  // namespace tunewright
