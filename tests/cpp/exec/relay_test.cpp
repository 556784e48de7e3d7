#include "exec/cluster/relay.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <memory>

#include "base/random.h"
#include "base/values.h"
#include "os/open_file.h"
#include "os/socket.h"
#include "scratch.h"
#include "seeded_bytes.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;
using RelayedReport = wire::TrialMessage<event::Reported>;

// By relative path: a file's permissions and a digest of its contents, a link's target, or
// "folder".
using Listing = std::map<std::string, std::string>;

Listing list_tree(const fs::path& root) {
  Listing listing;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root, missing)) {
    std::string& text = listing[entry.path().lexically_relative(root)];
    if (entry.is_symlink()) {
      text = "link to " + fs::read_symlink(entry).native();
    } else if (entry.is_directory()) {
      text = "folder";
    } else {
      text = std::to_string(static_cast<int>(entry.status().permissions())) + " " +
             std::to_string(std::hash<std::string>()(read_small_file(entry.path())));
    }
  }
  return listing;
}

// A relay with a private folder. The test moves its bytes by hand, through `far_end`.
struct RelayEnd {
  RelayEnd() {
    auto [near, far] = make_socket_pair();
    far_end = std::move(far);
    make_nonblocking(far_end);
    Descriptor output = duplicate(near.get());
    relay = std::make_unique<Relay>(poller, std::move(near), std::move(output), [this] {
      for (wire::Relayed& message : relay->read()) {
        on_message(message);
      }
    });
    relay->set_folders({.experiment = folder.path(), .is_shared = false});
  }

  void run() {
    relay->flush();
    poller.wait(0);
  }

  // Moves at most `size` bytes to the other end, and returns how many.
  std::size_t pass_to(RelayEnd& other, std::size_t size) {
    if (in_transit.empty()) {
      in_transit.resize(size);
      in_transit.resize(read_some(far_end.get(), in_transit).bytes);
    }
    const std::size_t written = write_some(other.far_end.get(), in_transit).bytes;
    in_transit.erase(0, written);
    return written;
  }

  Scratch folder;
  Poller poller;
  Descriptor far_end;
  std::string in_transit;
  std::function<void(wire::Relayed&)> on_message = [](wire::Relayed&) {};
  std::unique_ptr<Relay> relay;
};

void transfer_all(RelayEnd& sender, RelayEnd& receiver) {
  do {
    sender.run();
    receiver.run();
  } while (sender.pass_to(receiver, 65536) > 0);
}

void make_random_tree(const Scratch& folder, const std::string& name, Rng& rng) {
  const std::vector<std::string> names = {
      "weights", "sub/deep/state", "a b\n'c'", "caf\xe9", "{0}%s", "-rf", std::string(255, 'n')};
  constexpr std::size_t kMebibyte = 1 << 20;
  const std::vector<std::size_t> sizes = {0, 1, 300, 5000, 70000, kMebibyte, kMebibyte + 1};
  fs::create_directories(folder / name + "/empty");
  for (const std::string& file : names) {
    if (rng.chance(0.4)) {
      const std::string path = std::filesystem::path(name) / file;
      folder.append(path, seeded_bytes(rng(), sizes[rng.below(rng.chance(0.3) ? 7 : 5)]));
      fs::permissions(folder / path, fs::perms(std::array{0644, 0400, 0755}[rng.below(3)]));
    }
  }
}

constexpr std::int64_t kTreesEachWay = 3;

// Sends reports, each after a folder and with a large object, and checks them as they arrive.
void exchange_trees(RelayEnd& sender, RelayEnd& receiver, const std::string& prefix, Rng& rng,
                    std::int64_t& arrived) {
  for (std::int64_t index = 0; index < kTreesEachWay; ++index) {
    const std::string tree = prefix + std::to_string(index);
    make_random_tree(sender.folder, tree, rng);
    sender.relay->post_files(sender.folder / tree, {.path = tree});
    const Map result{{"object", make_opaque("object", weights_at(index))}};
    sender.relay->post(RelayedReport{index, 1, {result, StagedCheckpoint{.path = tree}}});
  }
  receiver.on_message = [&](wire::Relayed& message) {
    const auto& report = std::get<RelayedReport>(message);
    EXPECT_EQ(report.trial, arrived++);
    const std::string& tree = report.what.checkpoint->path;
    EXPECT_EQ(list_tree(receiver.folder / tree), list_tree(sender.folder / tree));
    const std::string& file = report.what.result["object"].as_opaque()->file;
    EXPECT_TRUE(file.starts_with(receiver.folder.path()));
    EXPECT_TRUE(read_small_file(file) == weights_at(report.trial));
  };
}

// Both ends send at once. Bytes move in fragments, and either end or direction may stall.
struct FaultyExchange {
  explicit FaultyExchange(std::uint64_t seed) : rng(seed) {
    exchange_trees(ends[0], ends[1], "down", rng, arrived[1]);
    exchange_trees(ends[1], ends[0], "up", rng, arrived[0]);
  }

  // False if it was cut short by `byte_limit`.
  bool run(std::size_t byte_limit) {
    for (int turn = 0; arrived[0] + arrived[1] < 2 * kTreesEachWay; ++turn) {
      if (moved >= byte_limit || turn == 1000000) {
        return false;
      }
      const std::size_t side = rng.below(2);
      const bool moves_bytes = rng.chance(0.5);
      for (std::uint64_t repeats = rng.chance(0.05) ? 50 : 1; repeats > 0; --repeats) {
        if (!moves_bytes) {
          ends[side].run();
        } else if (moved < byte_limit) {
          const std::size_t size = 1 + rng.below(std::uint64_t{1} << rng.below(18));
          moved += ends[side].pass_to(ends[1 - side], std::min(size, byte_limit - moved));
        }
      }
    }
    return true;
  }

  Rng rng;
  std::array<RelayEnd, 2> ends;
  std::array<std::int64_t, 2> arrived{};
  std::size_t moved = 0;
};

TEST(Relay, MessagesArriveInOrderAfterTheirFilesHoweverTheStreamIsFragmented) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    EXPECT_TRUE(FaultyExchange(seed).run(SIZE_MAX));
  }
}

TEST(Relay, ACutStreamIsNoticedAndLeavesOnlyWholeFiles) {
  int cut_short = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    FaultyExchange exchange(seed);
    cut_short += exchange.run(exchange.rng.below(std::uint64_t{1} << (10 + (seed % 13)))) ? 0 : 1;
    for (RelayEnd& end : exchange.ends) {
      shut_down(end.far_end);
      for (int turn = 0; turn < 100 && !end.relay->is_closed(); ++turn) {
        end.run();
      }
      EXPECT_TRUE(end.relay->is_closed());
      end.relay.reset();
    }
    for (const auto& [side, prefix] : {std::pair(0, "up"), std::pair(1, "down")}) {
      Listing sent = list_tree(exchange.ends[1 - side].folder.path());
      for (const auto& [path, text] : list_tree(exchange.ends[side].folder.path())) {
        EXPECT_TRUE(!path.starts_with(prefix) || sent[path] == text) << path;
      }
    }
  }
  EXPECT_GT(cut_short, 15);
}

TEST(Relay, ACutInALargeFileLeavesNoPartOfIt) {
  RelayEnd sender;
  RelayEnd receiver;
  sender.folder.append("large", seeded_bytes(0, 3 << 20));
  sender.relay->post_files(sender.folder / "large", {.path = "large"});
  while (fs::is_empty(receiver.folder.path())) {
    sender.run();
    sender.pass_to(receiver, 65536);
    receiver.run();
  }
  EXPECT_FALSE(fs::exists(receiver.folder / "large"));
  receiver.relay.reset();
  EXPECT_THAT(list_tree(receiver.folder.path()), testing::IsEmpty());
}

TEST(Relay, AStalledReaderDelaysTheActionsThatFollowAFile) {
  RelayEnd sender;
  RelayEnd receiver;
  sender.folder.append("large", seeded_bytes(0, 3 << 20));
  const Listing sent = list_tree(sender.folder.path());
  sender.relay->post_files(sender.folder / "large", {.path = "large"});
  sender.relay->after_queued([&] { fs::remove(sender.folder / "large"); });
  for (int turn = 0; turn < 10; ++turn) {
    sender.run();
  }
  EXPECT_TRUE(fs::exists(sender.folder / "large"));
  transfer_all(sender, receiver);
  EXPECT_FALSE(fs::exists(sender.folder / "large"));
  EXPECT_EQ(list_tree(receiver.folder.path()), sent);
}

TEST(Relay, LogsAreAppendedAndOtherFilesReplaced) {
  RelayEnd sender;
  RelayEnd receiver;
  for (const std::string name : {"log", "other"}) {
    receiver.folder.append(name, "first\n");
    sender.folder.append(name, "second\n");
    sender.relay->post_files(sender.folder / name, {.path = name, .appends = name == "log"});
  }
  transfer_all(sender, receiver);
  EXPECT_EQ(read_small_file(receiver.folder / "log"), "first\nsecond\n");
  EXPECT_EQ(read_small_file(receiver.folder / "other"), "second\n");
}

TEST(Relay, LinksThatCannotBeFollowedArriveAsLinks) {
  RelayEnd sender;
  RelayEnd receiver;
  sender.folder.append("tree/sub/weights", "w");
  fs::create_symlink("nowhere", sender.folder / "tree/dangling");
  fs::create_symlink("self", sender.folder / "tree/self");
  fs::create_symlink("..", sender.folder / "tree/sub/parent");
  sender.relay->post_files(sender.folder / "tree", {.path = "tree"});
  transfer_all(sender, receiver);
  EXPECT_EQ(list_tree(receiver.folder.path()), list_tree(sender.folder.path()));
}

TEST(Relay, RefusesAFileOutsideItsFolder) {
  const Scratch outside;
  const std::string upward = "../" + fs::path(outside.path()).filename().native() + "/file";
  for (const std::string& path : {outside / "file", upward}) {
    RelayEnd sender;
    RelayEnd receiver;
    sender.relay->post(wire::FileChunk{.path = path, .is_first = true, .is_last = true});
    EXPECT_THROW(transfer_all(sender, receiver), InvalidArgument);
  }
  EXPECT_TRUE(fs::is_empty(outside.path()));
}

}  // namespace
}  // namespace tunewright
