#include "schedule/bench.h"
#include "tunewright/policies.h"

namespace tunewright {
namespace {

using testing::HasSubstr;

constexpr std::string_view kPolicy = R"(["c", "x", 1, 1, {"v": 9}, {"v": 8}]
["b", "a", 4, 3, {"v": 0}, {"v": 1}]
["c", "b", 9, 9, {"v": 1}, {"v": 2}, 5]

["d", "c", 7, 6, {"v": 2}, {"v": 3.5, "act": "a/b"}]
)";

Bench replay(std::string_view policy) {
  return Bench(make_scheduler("pbt_replay", {{"policy", policy}, {"file_name", "p.txt"}}));
}

double value_after(Bench& bench, int iteration) {
  EXPECT_EQ(bench.report(0, iteration, 0), kContinue);
  return bench[0].config["v"].as_double();
}

TEST(Replay, FollowsTheLastLineage) {
  Bench bench = replay(kPolicy);
  bench.add();
  EXPECT_EQ(value_after(bench, 2), 0);
  EXPECT_EQ(value_after(bench, 3), 1);
  bench.reload();
  EXPECT_EQ(value_after(bench, 4), 1);
  EXPECT_EQ(value_after(bench, 5), 2);
  EXPECT_EQ(value_after(bench, 6), 3.5);
  EXPECT_EQ(bench[0].tag, "replay_p.txt@perturbed[act=a_b,v=3.5000]");
  EXPECT_TRUE(bench.all<effect::Warn>().empty());
}

TEST(Replay, GoesStraightToTheLastChangeThatIsDue) {
  Bench bench = replay(kPolicy);
  bench.add({{"v", 7}});
  EXPECT_EQ(value_after(bench, 50), 3.5);
  EXPECT_THAT(bench.all<effect::Warn>().at(0).message, HasSubstr("own config"));
}

TEST(Replay, TakesOneTrialWhichMayRunAgain) {
  Bench bench = replay(kPolicy);
  bench.add();
  value_after(bench, 4);
  bench.fail(0);
  bench.add_again(0);
  EXPECT_EQ(bench[0].config["v"].as_int(), 1);
  bench[0].can_save = false;
  bench.add_again(0);
  EXPECT_EQ(bench[0].config["v"].as_int(), 0);
  EXPECT_THROW(bench.add(), InvalidArgument);
}

TEST(Replay, AnEmptyFileNeedsAConfig) {
  Bench bench = replay("");
  bench.add({{"v", 7}});
  EXPECT_EQ(value_after(bench, 50), 7);
  EXPECT_THROW(replay("").add(), InvalidArgument);
}

TEST(Replay, NamesAMalformedLine) {
  for (const char* line : {"{", "[1]", R"(["a", "b", 1, "x", {}, {}])"}) {
    EXPECT_THAT(refusal("pbt_replay", {{"policy", std::string("\n") + line}, {"file_name", "p"}}),
                HasSubstr("line 2 of the policy file p"));
  }
}

}  // namespace
}  // namespace tunewright
