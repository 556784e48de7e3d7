#include <gmock/gmock.h>

#include <cmath>

#include "base/codec.h"
#include "base/filtered_codec.h"
#include "base/json.h"
#include "base/options.h"
#include "base/random.h"
#include "base/values.h"
#include "model/fact.h"
#include "model/record_codec.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Map every_kind() {
  Map map{{"nothing", nullptr},
          {"numbers", List{{true, -7, 2.0, 1e-5, NAN, -INFINITY}}},
          {"pair", List{{"a", "\xff"}, true}},
          {"nested", Map{{"a/b", Map{{"c", 3}}}, {"d", 4.5}}},
          {"object", make_opaque("<Net>", "pickle")}};
  map.append(make_entry(0, 1.5));
  return map;
}

std::string packed(const Value& value) {
  std::string bytes;
  pack(bytes, value);
  return bytes;
}

TEST(Codec, KeepsEveryKindOfValue) { EXPECT_EQ(unpack(packed(every_kind())), Value(every_kind())); }

TEST(Codec, RefusesEveryTruncation) {
  const std::string bytes = packed(every_kind());
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(unpack(bytes.substr(0, size)), InvalidArgument) << size;
  }
  EXPECT_THROW(unpack(bytes + '\x01'), InvalidArgument);
}

TEST(Codec, RefusesDeepNestingAndVastDeclaredSizes) {
  EXPECT_THROW(unpack(std::string(100'000, '\x91') + '\x01'), InvalidArgument);
  EXPECT_THROW(unpack("\xdd\xff\xff\xff\xff"), InvalidArgument);
}

TEST(Codec, PeeksAtWhatTheMapWouldFind) {
  const Map map = every_kind();
  for (const char* path :
       {"nested/a/b/c", "nested/d", "0", "nested", "numbers", "d", "nested/c", ""}) {
    EXPECT_EQ(peek_number(packed(map), path), map.number(path)) << path;
  }
  EXPECT_EQ(map.number("nested/a/b/c"), 3);
}

TEST(Codec, KeepsEveryFieldOfATrial) {
  Trial trial{.number = 3,
              .plan = {.id = "id", .config = every_kind(), .resources = {.custom = {{"x", 2}}}}};
  trial.state = {.status = Status::kPaused,
                 .attempt = 2,
                 .resume = CheckpointRef{},
                 .placement = {.gpus = {0}}};
  trial.failure = Failure{.kind = Failure::Kind::kCrashed, .message = "signal 9"};
  Trial read;
  from_map(unpack(packed(to_map(trial))).as_map(), read);
  EXPECT_EQ(read.state, trial.state);
  EXPECT_EQ(to_map(read), to_map(trial));
  EXPECT_THROW(from_map({{"state", Map{{"status", 99}}}}, read), InvalidArgument);
}

TEST(Json, WritesAsPythonDoes) {
  EXPECT_EQ(to_json(every_kind()),
            R"({"nothing": null, "numbers": [true, -7, 2.0, 1e-05, NaN, -Infinity], )"
            R"("pair": ["a", "\ufffd"], "nested": {"a/b": {"c": 3}, "d": 4.5}, )"
            R"("object": "<Net>", "0": 1.5})");
  EXPECT_EQ(to_json(Map{{"b", List{{NAN}}}, {"a", Map()}},
                    {.indent = 2, .sort_keys = true, .strict = true}),
            "{\n  \"a\": {},\n  \"b\": [\n    null\n  ]\n}");
}

TEST(Json, ReadsWhatItWrites) {
  const Value value = Map{{"NaN \"null\\", List{{NAN, nullptr, -INFINITY, "Infinity\n", 1, 1.0}}}};
  EXPECT_EQ(parse_json(to_json(value)), value);
  EXPECT_THROW(parse_json("{\"a\": }"), InvalidArgument);
  EXPECT_THROW(parse_json(std::string(100'000, '[')), InvalidArgument);
}

TEST(Options, NameTheNearestSpelling) {
  const Map options{{"max_tt", 3}};
  OptionReader reader("ASHA", options);
  double max_t = 0;
  reader.read("max_t", max_t);
  EXPECT_THAT([&] { reader.finish(); },
              ThrowsMessage<InvalidArgument>(HasSubstr("did you mean 'max_t'")));
}

TEST(Stamper, SumsTotalsAndKeepsTheUsersOwn) {
  Stamper stamper{.totals = {.iteration = 4, .time_total_s = 10, .timesteps_total = 100}};
  Map result{{"timesteps_this_iter", 5}, {"time_this_iter_s", 2.0}, {"done", true}};
  stamper.stamp(result, 99, 0);
  EXPECT_EQ(counters_of(result), (Counters{5, 12, 105}));
  EXPECT_EQ(result["iterations_since_restore"], Value(1));
  EXPECT_EQ(result["done"], Value(true));
}

TEST(Trial, P38_RemembersAMetricThatLaterResultsLack) {
  Trial trial;
  for (const Map& result :
       {Map{{"val", Map{{"loss", 0.5}}}}, Map{{"train", 1}}, Map{{"train", 2}}}) {
    apply(trial, {.what = fact::Reported{std::make_shared<const Map>(result)}});
  }
  EXPECT_EQ(trial.latest("val/loss"), 0.5);
  EXPECT_EQ(trial.latest("train"), 2);
}

TEST(Rng, MatchesSplitMix64AndResumesFromItsState) {
  Rng rng(0);
  EXPECT_EQ(rng(), 0xe220a8397b1dcdafU);
  Rng resumed(rng.state());
  EXPECT_EQ(resumed.normal(), rng.normal());
}

TEST(Codec, AFilterDropsWholeEntriesAndKeepsTheRest) {
  Map kept{{"inner", Map{{"a", 1}}}, {"items", List{{Map{{"a", "x"}}, 2}, true}}};
  kept.append(make_entry(List{{1, "key"}, true}, 3));
  Map whole{{"drop", kept}};
  for (const Entry& entry : kept) {
    whole.append(entry);
  }
  whole.find("inner")->as_map().set("drop", List{{Map{{"a", Map{{"b", 1}}}}}, true});
  std::string packed;
  pack(packed, whole);
  const KeyFilter filter = [](std::span<const std::string_view> keys) {
    return keys.back() != "drop";
  };
  EXPECT_TRUE(unpack_filtered(packed, filter) == Value(kept));
  EXPECT_TRUE(unpack(packed) == Value(whole));
  EXPECT_THROW(unpack_filtered(packed.substr(0, 12), filter), InvalidArgument);
}

}  // namespace
}  // namespace tunewright
