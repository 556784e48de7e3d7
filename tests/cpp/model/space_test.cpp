#include "tunewright/space.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "base/json.h"
#include "model/space/constraints.h"

namespace tunewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::set<std::string> values_of(const Space& space) {
  std::set<std::string> seen;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const Value value = space.draw(seed);
    EXPECT_TRUE(space.contains(value));
    seen.insert(to_json(value));
  }
  return seen;
}

Space mixed() {
  return {{"momentum", uniform(0, 1).when("opt", {"sgd"})},
          {"opt", choice({"sgd", "adam"})},
          {"net", {{"lr", loguniform(1e-4, 1)}, {"sizes", Space::tuple({randint(1, 9), 64})}}},
          {"head", choice({Space{{"depth", qrandint(2, 8, 2)}}, nullptr})},
          {"noise", qrandn(0, 1, 0.5)}};
}

TEST(Space, P43_SteppedRangesGiveExactlyTheirValues) {
  EXPECT_THAT(values_of(qrandint(1, 10, 3)), ElementsAre("3", "6", "9"));
  EXPECT_THAT(values_of(quniform(0.1, 0.3, 0.1)), ElementsAre("0.1", "0.2", "0.3"));
  EXPECT_THAT(values_of(lograndint(1, 4)), ElementsAre("1", "2", "3"));
  EXPECT_THAT(values_of(randint(-1, 1)), ElementsAre("-1", "0"));
}

TEST(Space, ALogarithmicRangeFillsEachDecadeAlike) {
  int below = 0;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    below += loguniform(1e-4, 1).draw(seed).as_double() < 1e-3 ? 1 : 0;
  }
  EXPECT_NEAR(below, 500, 70);
}

TEST(Space, ClampsToTheNearestValue) {
  EXPECT_EQ(qrandint(1, 10, 3).clamp(100).as_int(), 9);
  EXPECT_EQ(quniform(0, 1, 0.25).clamp(0.3).as_double(), 0.25);
  EXPECT_THROW((void)choice({1, 2}).clamp(1), InvalidArgument);
}

TEST(Space, RefusesWhatCanNeverWork) {
  EXPECT_THROW(uniform(1, 0), InvalidArgument);
  EXPECT_THROW(uniform(0, NAN), InvalidArgument);
  EXPECT_THROW(loguniform(0, 1), InvalidArgument);
  EXPECT_THROW(randint(3, 3), InvalidArgument);
  EXPECT_THROW(choice({}), InvalidArgument);
  EXPECT_THROW(choice({grid({1, 2}), 3}), InvalidArgument);
  EXPECT_THROW(Layout(Space{{"a", uniform(0, 1).when("b", {1})}}), InvalidArgument);
  EXPECT_THROW(
      Layout(Space{{"a", choice({1, 2}).when("b", {1})}, {"b", choice({1, 2}).when("a", {1})}}),
      InvalidArgument);
}

TEST(Space, ItsDescriptionGivesItBack) {
  const Space copy = Space::from_description(mixed().describe());
  EXPECT_EQ(Layout(copy).fingerprint(), Layout(mixed()).fingerprint());
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    EXPECT_TRUE(copy.draw(seed) == mixed().draw(seed));
  }
  EXPECT_THROW(Space::from_description(Map{{"$", "unknown"}}), InvalidArgument);
}

TEST(Space, FunctionsMayReadAheadButNotInACircle) {
  const auto after = [](const char* key) {
    return sample_from([key](PartialConfig& config) { return config[key].as_int() + 1; });
  };
  const Space space{{"c", after("b")}, {"b", after("a")}, {"a", 1}};
  EXPECT_EQ(space.draw(0).as_map()["c"].as_int(), 3);
  EXPECT_THROW((void)Space({{"a", after("b")}, {"b", after("a")}}).draw(0), RecursiveDependency);
}

TEST(Layout, P44_LocatesEveryConfigThatItBuilds) {
  const Layout layout(mixed());
  Rng rng(1, 0);
  for (int draw = 0; draw < 200; ++draw) {
    const Map config = layout.build(layout.draw(rng), rng).value.as_map();
    EXPECT_EQ(config.contains("momentum"), config["opt"].as_string() == "sgd");
    EXPECT_TRUE(layout.build(layout.locate(config).value(), rng).value.as_map() == config);
  }
}

TEST(Layout, LocatesNoConfigFromOutside) {
  const Layout layout(Space{{"x", uniform(0, 1)}, {"c", choice({"a", "b"})}});
  EXPECT_TRUE(layout.locate({{"x", 1}, {"c", "b"}, {"extra", 1}}));
  EXPECT_FALSE(layout.locate({{"x", 1.5}, {"c", "b"}}));
  EXPECT_FALSE(layout.locate({{"x", 0.5}, {"c", "z"}}));
  EXPECT_FALSE(layout.locate({{"x", 0.5}}));
}

TEST(Expression, MeasuresHowFarAConditionIsFromHolding) {
  const Map values{{"a", 2}, {"net", Map{{"b", 3.0}}}, {"opt", "sgd"}, {"odd key", 1}};
  const auto holds = [&](const char* text) {
    return Expression(text).violation(values).value() <= 0;
  };
  for (const char* text : {"a < net/b", "1 < a <= 2", "a ** 2 - 1 == net/b", "net/b / a > 1.4",
                           "opt == 'adam' or `odd key` > 0", "not a > 2", "abs(-a) % 2 == 0"}) {
    EXPECT_TRUE(holds(text)) << text;
  }
  for (const char* text : {"a < 2", "a != 2", "opt == 'sgd' and a > 5", "max(a, 7) < 7"}) {
    EXPECT_FALSE(holds(text)) << text;
  }
  EXPECT_EQ(Expression("a <= 0.5").violation(values), 1.5);
  EXPECT_EQ(Expression("absent < 1").violation(values), std::nullopt);
  EXPECT_GT(Expression("a < 1").violation(Map{{"a", NAN}}).value(), 0);
}

TEST(Expression, RefusesWhatIsNoCondition) {
  for (const std::string& text : std::vector<std::string>{"", "a +", "a + 1", "a < (1", "f(a) < 1",
                                                          "a = 1", std::string(100'000, '(')}) {
    EXPECT_THROW(Expression{text}, InvalidArgument) << text.substr(0, 20);
  }
}

TEST(Constraints, P44_HoldInEveryDrawAndPassOverAbsentParameters) {
  const auto layout = config_layout(mixed());
  const Constraints constraints(layout, {{"momentum > 0.9"}, {"net/lr < 0.01"}});
  Rng rng(2, 0);
  int without_momentum = 0;
  for (int draw = 0; draw < 50; ++draw) {
    const Map config = constraints.draw(rng, {}, {}).value().sample.value.as_map();
    EXPECT_GT(config.number("momentum").value_or(1), 0.9);
    EXPECT_LT(config["net/lr"].as_double(), 0.01);
    without_momentum += config.contains("momentum") ? 0 : 1;
  }
  EXPECT_GT(without_momentum, 0);
  EXPECT_THAT([&] { Constraints(layout, {{"momentun < 1"}}); },
              ThrowsMessage<InvalidArgument>(HasSubstr("momentum")));
}

}  // namespace
}  // namespace tunewright
