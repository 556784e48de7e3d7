#include "exec/protocol/protocol.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <set>

#include "base/values.h"
#include "exec/protocol/object_files.h"
#include "os/open_file.h"
#include "scratch.h"
#include "tunewright/error.h"

namespace tunewright::wire {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string encoded(Message message, ObjectFolder* folder = nullptr) {
  std::string bytes;
  encode(bytes, std::move(message), folder);
  return bytes;
}

std::string framed(const Value& body) {
  std::string bytes;
  pack(bytes, body);
  return std::string(3, '\0') + static_cast<char>(bytes.size()) + bytes;
}

std::optional<Message> decoded(std::string_view bytes) {
  Decoder decoder;
  decoder.feed(bytes);
  return decoder.next();
}

std::vector<Message> one_of_each() {
  const CheckpointRef checkpoint{.key = {3, 1}, .path = "a/b", .counters = {.iteration = 4}};
  const StagedCheckpoint staged{"t/.staging-1-0", false, "name", Map{{"entry", "x"}}};
  const Import import{"torch", 1.5, {Value(7)}, {Import{"numpy"}}};
  return {Setup{"/e", "host", "10.0.0.1", {"loss"}, true, 12, {{"a", 1}}},
          Ready{"threads", "torch"},
          Fork{},
          Assign{2, "id", "name", "dir", {{"lr", 0.5}}, {.cpu = 2}, {"4"}, checkpoint, "o", "e"},
          command::Continue{},
          command::Save{},
          command::Switch{{{"lr", NAN}}, checkpoint},
          command::Stop{true},
          event::Reported{{{"loss", 2.0}, {"bytes", "\xff"}}, staged},
          event::Saved{staged},
          Done{Failure{Failure::Kind::kStorage, "full", "details"}, 1.5, true},
          Launch{{"prog", "arg"}, {"A=1"}, 3, 0.0, 10},
          Limit{2},
          Expire{true},
          Release{},
          command::Kill{},
          Exited{3, 9, 1.25, true, "error"},
          event::Notice{"edited"},
          Imported{import},
          Preload{{import}, {"keras"}},
          Identify{7},
          command::Extend{2.5}};
}

Value nested(std::size_t depth) {
  Value value = 1;
  while (depth-- > 0) {
    value = List{{value}};
  }
  return value;
}

TEST(Protocol, EveryMessageSurvivesAStreamThatComesByteByByte) {
  Decoder decoder;
  std::set<std::string_view> kinds;
  for (const Message& message : one_of_each()) {
    const std::string bytes = encoded(message);
    for (const char byte : bytes) {
      ASSERT_FALSE(decoder.next());
      decoder.feed({&byte, 1});
    }
    const Message copy = decoder.next().value();
    EXPECT_EQ(copy.index(), message.index());
    EXPECT_EQ(encoded(copy), bytes);
    kinds.insert(kind_of(copy));
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Message>);
}

TEST(Protocol, AFrameIsALengthAndThenVersionKindAndFields) {
  EXPECT_EQ(encoded(command::Stop{true}),
            std::string("\0\0\0\x12\x93\x01\xa4stop\x81\xa8is_final\xc3", 22));
}

TEST(Protocol, ATimeLimitOfZeroIsNotTheAbsenceOfOne) {
  EXPECT_EQ(std::get<Launch>(*decoded(encoded(Launch{.time_limit_s = 0.0}))).time_limit_s, 0.0);
  EXPECT_FALSE(std::get<Launch>(*decoded(encoded(Launch{}))).time_limit_s);
}

TEST(Protocol, UnknownFieldsAreIgnored) {
  const auto message = decoded(framed(List{{kVersion, "stop", Map{{"later", 1}}}}));
  EXPECT_EQ(std::get<command::Stop>(message.value()), command::Stop{});
}

TEST(Protocol, RefusesOtherVersionsKindsAndTypes) {
  EXPECT_THAT([] { decoded(framed(List{{2, "stop", Map{}}})); },
              ThrowsMessage<InvalidArgument>(HasSubstr("protocol version 2, not 1")));
  EXPECT_THROW(decoded(framed(List{{1, "dance", Map{}}})), InvalidArgument);
  EXPECT_THROW(decoded(framed(List{{1, "stop", Map{{"is_final", "yes"}}}})), InvalidArgument);
  EXPECT_THROW(decoded(framed(List{})), InvalidArgument);
}

TEST(Protocol, RefusesAnOversizedFrameFromItsLengthAlone) {
  EXPECT_THAT([] { decoded("\x7f\xff\xff\xff"); },
              ThrowsMessage<InvalidArgument>(HasSubstr("over the limit")));
}

TEST(Protocol, DamagedFramesGiveAMessageOrInvalidArgument) {
  std::mt19937 random(1);
  int refused = 0;
  for (const Message& message : one_of_each()) {
    for (int i = 0; i < 200; ++i) {
      std::string bytes = encoded(message);
      bytes[random() % bytes.size()] = static_cast<char>(random());
      try {
        decoded(bytes);
      } catch (const InvalidArgument&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(Protocol, LimitsNameTheKey) {
  const Map deepest{{"deep", nested(kMaxDepth - 1)}};
  check_limits(deepest, "report");
  EXPECT_EQ(std::get<event::Reported>(*decoded(encoded(event::Reported{deepest}))).result, deepest);
  EXPECT_THAT([] { check_limits({{"deep", nested(kMaxDepth)}}, "config"); },
              ThrowsMessage<InvalidArgument>(HasSubstr("'deep' in the config is nested")));

  Map large{{"loss", 1}};
  large.set("text", std::string(kMaxValueBytes, 'x'));
  EXPECT_THAT([&] { check_limits(large, "report"); },
              ThrowsMessage<InvalidArgument>(HasSubstr("limit of 64 MiB; 'text'")));
}

TEST(Protocol, P26_LargeObjectsTravelByReference) {
  const Scratch experiment;
  ObjectFiles objects(experiment.path());
  const std::string payload(100000, 'p');
  const std::string bytes =
      encoded(command::Switch{{{"data", make_opaque("an array", payload)}}}, &objects);
  EXPECT_LT(bytes.size(), 200);

  Decoder decoder;
  decoder.set_object_folder(objects.path());
  decoder.feed(bytes);
  const auto object = std::get<command::Switch>(decoder.next().value()).config["data"].as_opaque();
  EXPECT_EQ(object->file, experiment / ".tunewright/objects/" + object->digest);
  EXPECT_EQ(read_small_file(object->file), payload);
}

}  // namespace
}  // namespace tunewright::wire
