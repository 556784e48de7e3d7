#include "analysis/importance.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <numbers>

#include "base/random.h"

namespace tunewright::analysis {
namespace {

using Formula = std::function<double(const std::vector<double>& x, Rng& rng)>;

// Of parameters a, b, c, ..., drawn evenly from [0, 1).
std::optional<Importance> importance_in(std::size_t dimensions, std::size_t trials,
                                        const Formula& formula, std::uint64_t seed = 0) {
  Rng rng(seed, 7);
  std::vector<Axis> axes(dimensions);
  std::vector<double> values;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    std::vector<double> point;
    for (std::size_t index = 0; index < dimensions; ++index) {
      axes[index].name = std::string(1, static_cast<char>('a' + index));
      axes[index].values.push_back(point.emplace_back(rng.uniform()));
    }
    values.push_back(formula(point, rng));
  }
  return importance_of(axes, values);
}

std::string order_of(const Importance& importance) {
  std::string order;
  for (const Importance::Share& share : importance.shares) {
    order += share.parameter;
  }
  return order;
}

TEST(Importance, SharesOfALinearFunctionGoByTheSquaredWeights) {
  const Formula linear = [](const auto& x, Rng&) { return x[0] + (4 * x[2]) - (2 * x[3]); };
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const Importance found = importance_in(4, 300, linear, seed).value();
    EXPECT_EQ(order_of(found), "cdab");
    EXPECT_NEAR(found.shares[0].total, 16.0 / 21, 0.06);
    EXPECT_NEAR(found.shares[1].total, 4.0 / 21, 0.05);
    EXPECT_GT(found.explained, 0.9);
  }
}

// Its total indices are 0.558, 0.442 and 0.244, and the third acts only with the first.
TEST(Importance, RanksIshigamisFunctionAndSeesItsInteraction) {
  const Formula ishigami = [](const auto& unit, Rng&) {
    const auto x = [&](std::size_t index) { return std::numbers::pi * ((2 * unit[index]) - 1); };
    return (std::sin(x(0)) * (1 + (0.1 * std::pow(x(2), 4)))) + (7 * std::pow(std::sin(x(1)), 2));
  };
  const Importance found = importance_in(4, 1000, ishigami).value();
  EXPECT_EQ(order_of(found), "abcd");
  EXPECT_NEAR(found.shares[0].total, 0.558 / 1.244, 0.08);
  EXPECT_LT(found.shares[2].alone, found.shares[2].total / 3);
  EXPECT_GT(found.shares[1].alone, found.shares[1].total * 0.8);
}

TEST(Importance, RanksSobolsGFunction) {
  const Formula product = [](const auto& x, Rng&) {
    double value = 1;
    for (const auto& [index, damping] : {std::pair(3, 0.0), {1, 1}, {0, 3}, {2, 99}}) {
      value *= (std::abs((4 * x[index]) - 2) + damping) / (1 + damping);
    }
    return value;
  };
  EXPECT_EQ(order_of(importance_in(4, 600, product).value()), "dbac");
}

TEST(Importance, AFewDivergedTrialsDoNotHideTheRest) {
  const Formula spiky = [](const auto& x, Rng& rng) { return rng.chance(0.02) ? 1e300 : x[1]; };
  EXPECT_EQ(order_of(importance_in(3, 200, spiky).value())[0], 'b');
}

TEST(Importance, AdmitsThatItExplainsNothingOfNoise) {
  const Formula noise = [](const auto&, Rng& rng) { return rng.normal(); };
  EXPECT_LT(importance_in(3, 200, noise).value().explained, 0.1);
}

TEST(Importance, NeedsEnoughValuesThatDiffer) {
  EXPECT_FALSE(importance_in(2, 50, [](const auto&, Rng&) { return 1.0; }));
  EXPECT_FALSE(importance_in(2, kMinForImportance - 1, [](const auto& x, Rng&) { return x[0]; }));
}

}  // namespace
}  // namespace tunewright::analysis
