#include <gmock/gmock.h>
#include <sys/stat.h>

#include <map>

#include "exec/local/output_tail.h"
#include "exec/worker/staging.h"
#include "exec/worker/worker.h"
#include "os/memory_file.h"
#include "os/open_file.h"
#include "os/trash.h"
#include "scratch.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

TEST(OutputTail, GivesWholeLinesOfThisAttemptOnly) {
  const Scratch folder;
  folder.append("log", "earlier attempt\n");
  OutputTail tail(folder / "log", 0);
  folder.append("log", "one\ntw");
  EXPECT_EQ(tail.read(1, false), "one\n");
  folder.append("log", "o\r");
  EXPECT_EQ(tail.read(2, false), "");
  folder.append("log", "\nthree");
  EXPECT_EQ(tail.read(3, true), "two\nthree\n");
  EXPECT_EQ(tail.last_lines(), "one\ntwo\nthree\n");
}

TEST(OutputTail, P29_ConsoleTextHasNoCursorCodesOrBadBytes) {
  EXPECT_EQ(to_console_text("\x1b[31mred\x1b[0m\x1b[2K\ta\xff\x07é"), "red\ta\xEF\xBF\xBDé\n");
  EXPECT_EQ(to_console_text("10%\r50%\r100%\r\n\n\x1b]0;title\x1b\\x\x1b["), "100%\n\nx\n");
}

TEST(OutputTail, P29_AFloodIsBoundedAndEndsWithItsLastLine) {
  const Scratch folder;
  OutputTail tail(folder / "log", 0);
  std::string lines;
  while (lines.size() < 100000) {
    lines += "a line of output\n";
  }
  std::string shown;
  for (int tick = 0; tick < 100; ++tick) {
    folder.append("log", lines);
    shown += tail.read(tick * 0.1, false);
  }
  folder.append("log", "the end\n");
  shown += tail.read(10, true);
  EXPECT_LT(shown.size(), (2 * OutputTail::kBurstBytes) + (10 * OutputTail::kRefillBytesPerSecond));
  EXPECT_THAT(shown, HasSubstr("bytes of output are only in " + folder / "log]\na line"));
  EXPECT_THAT(shown, EndsWith("output\nthe end\n"));
  EXPECT_THAT(tail.last_lines(), StartsWith("a line"));
}

TEST(OutputTail, AProgressBarThatNeverEndsItsLineIsNoFlood) {
  const Scratch folder;
  OutputTail tail(folder / "log", 0);
  for (int tick = 0; tick < 100; ++tick) {
    folder.append("log", "\r" + std::string(1000, '#'));
    EXPECT_EQ(tail.read(tick * 0.1, false), "");
  }
  folder.append("log", "\rdone\n");
  EXPECT_EQ(tail.read(10, false), "done\n");
}

TEST(Staging, CopiesThroughLinksAndKeepsTheSource) {
  const Scratch folder;
  folder.append("source/sub/weights", "w");
  folder.append("elsewhere", "linked");
  fs::create_symlink(folder / "elsewhere", folder / "source/link");
  const std::string staging = staging_path(folder / "trial", 1, 0);
  make_empty_directory(staging);
  copy_to_staging(folder / "source", staging);
  sync_tree(staging);
  fs::remove(folder / "elsewhere");
  EXPECT_EQ(read_small_file(staging + "/sub/weights"), "w");
  EXPECT_EQ(read_small_file(staging + "/link"), "linked");
  EXPECT_EQ(read_small_file(folder / "source/sub/weights"), "w");
}

TEST(Staging, KeepsLinksThatCannotBeFollowedAndLeavesOutFifos) {
  const Scratch folder;
  const Scratch experiment;
  folder.append("source/sub/weights", "w");
  folder.append("other/file", "f");
  ASSERT_EQ(mkfifo((folder / "source/fifo").c_str(), 0600), 0);
  const std::map<std::string, std::string> links = {{"dangling", "nowhere"},
                                                    {"self", "self"},
                                                    {"here", "."},
                                                    {"sub/up", ".."},
                                                    {"root", "/"},
                                                    {"device", "/dev/zero"},
                                                    {"results", experiment.path()}};
  for (const auto& [name, target] : links) {
    fs::create_symlink(target, folder / "source/" + name);
  }
  fs::create_symlink("../other", folder / "source/there");
  fs::create_symlink("../source", folder / "other/back");
  const std::string staging = staging_path(experiment / "trial", 1, 0);
  make_empty_directory(staging);
  copy_to_staging(folder / "source", staging);
  sync_tree(staging);
  for (const auto& [name, target] : links) {
    EXPECT_EQ(fs::read_symlink(fs::path(staging) / name), target);
  }
  EXPECT_TRUE(fs::is_symlink(staging + "/there/back"));
  EXPECT_EQ(read_small_file(staging + "/there/file"), "f");
  EXPECT_EQ(read_small_file(staging + "/sub/weights"), "w");
  EXPECT_FALSE(fs::exists(staging + "/fifo"));
}

TEST(Staging, TheTrialsOwnDirectoryIsCopiedWithoutItsCheckpoints) {
  const Scratch trial;
  trial.append("model", "m");
  trial.append("checkpoint_000000/model", "old");
  const std::string staging = staging_path(trial.path(), 1, 1);
  make_empty_directory(staging);
  copy_to_staging(trial.path(), staging);
  EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(staging), {}),
              testing::ElementsAre(staging + "/model"));
}

TEST(Staging, P19_AFullDiskIsAStorageErrorAndLeavesNothing) {
  const Scratch folder;
  folder.append("source/weights", "w");
  const std::string staging = staging_path(folder / "trial", 1, 0);
  make_empty_directory(staging);
  fs::create_symlink("/dev/full", staging + "/weights");
  EXPECT_THAT([&] { copy_to_staging(folder / "source", staging); },
              testing::ThrowsMessage<StorageError>(
                  testing::AllOf(HasSubstr(folder / "trial"), HasSubstr("No space left"))));
  EXPECT_FALSE(fs::exists(staging));
}

TEST(Staging, ALargeFileArrivesWholeFromEitherFileSystemUnlessCancelled) {
  const Scratch folder;
  std::string bytes;
  while (std::ssize(bytes) < 2 * kWritebackChunkBytes) {
    bytes += std::to_string(bytes.size()) + std::string(999, 'x');
  }
  folder.append("weights", bytes);
  const Descriptor in_memory = make_memory_file("weights");
  ASSERT_TRUE(write_all(in_memory, bytes));
  const std::string staging = staging_path(folder / "trial", 1, 0);
  for (const fs::path source : {folder / "weights", path_of(in_memory)}) {
    make_empty_directory(staging);
    copy_to_staging(source, staging);
    EXPECT_TRUE(read_small_file(staging / source.filename()) == bytes);
    copy_to_staging(source, staging, [] { return true; });
    EXPECT_LE(fs::file_size(staging / source.filename()), kWritebackChunkBytes);
  }
}

TEST(Staging, AnAttemptsUnreportedFoldersAreDiscardedAndNoOthers) {
  const Scratch experiment;
  for (const std::string name : {".staging-1-0", ".staging-1-1", ".staging-draft-x"}) {
    experiment.append("trial/" + name + "/weights", "w");
  }
  discard_unreported(experiment.path(), staging_path(experiment / "trial", 1, 1));
  EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(experiment / "trial"), {}),
              testing::ElementsAre(experiment / "trial/.staging-1-0"));
}

TEST(Trash, ADeletionThatWasCutShortIsFinishedLaterAndFollowsNoLink) {
  const Scratch experiment;
  experiment.append("data/file", "mine");
  for (int number = 0; number < 10; ++number) {
    const std::string checkpoint = "trial/checkpoint_" + std::to_string(number);
    experiment.append(checkpoint + "/sub/weights", "w");
    fs::create_symlink(experiment / "data", experiment / checkpoint + "/link");
    fs::permissions(experiment / checkpoint + "/sub", fs::perms::owner_write,
                    fs::perm_options::remove);
    EXPECT_FALSE(move_to_trash(experiment.path(), experiment / checkpoint));
  }
  EXPECT_TRUE(fs::is_empty(experiment / "trial"));
  int steps = 0;
  EXPECT_TRUE(find_in_trash(experiment.path(), experiment / "trial/checkpoint_3"));
  empty_trash_from(experiment.path(), experiment / "trial", [&] { return ++steps > 1; });
  EXPECT_FALSE(find_in_trash(experiment.path(), experiment / "trial/checkpoint_3"));
  EXPECT_FALSE(fs::is_empty(experiment / ".tunewright/trash"));
  TrashCollector collector(experiment.path());
  EXPECT_TRUE(collector.collect(60));
  EXPECT_THAT(collector.take_failures(), testing::IsEmpty());
  EXPECT_TRUE(fs::is_empty(experiment / ".tunewright/trash"));
  EXPECT_EQ(read_small_file(experiment / "data/file"), "mine");
}

TEST(Trash, ATrialDeletesOnlyItsOwnDiscardedCheckpoints) {
  const Scratch experiment;
  for (const std::string trial : {"mine", "other"}) {
    experiment.append(trial + "/checkpoint/owner", trial);
    EXPECT_FALSE(move_to_trash(experiment.path(), experiment / trial + "/checkpoint"));
  }
  empty_trash_from(experiment.path(), experiment / "mine", never_cancelled);
  const std::vector<fs::path> left(fs::directory_iterator(experiment / ".tunewright/trash"), {});
  ASSERT_EQ(left.size(), 1);
  EXPECT_EQ(read_small_file(left[0] / "owner"), "other");
}

TEST(Trash, ALinkInItsPlaceIsNeitherFilledNorEmptied) {
  const Scratch experiment;
  experiment.append("data/file", "mine");
  experiment.append("trial/checkpoint/weights", "w");
  fs::create_directory(experiment / ".tunewright");
  fs::create_symlink(experiment / "data", experiment / ".tunewright/trash");
  EXPECT_FALSE(move_to_trash(experiment.path(), experiment / "trial/checkpoint"));
  EXPECT_TRUE(TrashCollector(experiment.path()).collect(60));
  EXPECT_TRUE(fs::is_empty(experiment / "trial"));
  EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(experiment / "data"), {}),
              testing::ElementsAre(experiment / "data/file"));
}

// A driver that lets every report pass, and whose Stop arrives once the worker has looked so often.
class StoppingLink final : public DriverLink {
 public:
  StoppingLink(const std::string& experiment, int looks) : looks_(looks) {
    setup_.experiment = experiment;
  }
  [[nodiscard]] const wire::Setup& setup() const override { return setup_; }
  void send(wire::Message /*message*/) override { has_report = true; }
  std::optional<wire::Message> receive() override {
    wire::Assign assignment;
    assignment.directory = "trial";
    return has_report ? wire::Message(command::Continue{}) : assignment;
  }
  std::optional<wire::Message> try_receive() override {
    return looks_-- == 0 ? std::optional<wire::Message>(command::Stop{}) : std::nullopt;
  }

  bool has_report = false;

 private:
  wire::Setup setup_;
  int looks_;
};

TEST(Staging, AStopAtAnyPointOfASaveSendsNoPartOfTheCheckpoint) {
  for (const auto stage : {&Worker::stage_copy, &Worker::stage_move}) {
    int looks = 0;
    for (bool is_stopped = true; is_stopped; ++looks) {
      const Scratch experiment;
      experiment.append("source/a", "a");
      experiment.append("source/sub/b", "b");
      StoppingLink link(experiment.path(), looks);
      Worker worker(link);
      worker.await_trial();
      is_stopped = std::holds_alternative<command::Stop>(
          worker.report({}, [&] { return (worker.*stage)(experiment / "source", ""); }));
      EXPECT_EQ(link.has_report, !is_stopped);
      EXPECT_EQ(fs::is_empty(experiment / "trial"), is_stopped);
      EXPECT_EQ(worker.find_latest_checkpoint().empty(), is_stopped);
    }
    EXPECT_GT(looks, 4);
  }
}

}  // namespace
}  // namespace tunewright
