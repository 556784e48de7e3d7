#include <gmock/gmock.h>
#include <sys/stat.h>

#include <map>

#include "exec/local/output_tail.h"
#include "exec/worker/staging.h"
#include "os/open_file.h"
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

}  // namespace
}  // namespace tunewright
