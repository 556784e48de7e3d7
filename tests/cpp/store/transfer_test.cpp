#include "store/remote/transfer.h"

#include <future>

#include "store/faulty_bucket.h"
#include "store/remote/outbox.h"

namespace tunewright::testing {
namespace {

using ::testing::HasSubstr;

class TransferTest : public ScratchTest {
 protected:
  void SetUp() override {
    ScratchTest::SetUp();
    // More files than one batch holds.
    for (int number = 0; number < 70; ++number) {
      write_file(root / "source/shards" / std::to_string(number), std::string(number, 'x'));
    }
    fs::create_directories(root / "source/empty");
  }

  static std::map<std::string, std::string> tree_of(const fs::path& folder) {
    std::map<std::string, std::string> tree;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      tree[entry.path().native().substr(folder.native().size())] =
          entry.is_directory() ? "a folder" : content_of(entry.path());
    }
    return tree;
  }
};

TEST_F(TransferTest, ACheckpointArrivesWholeThoughCallsFail) {
  Bucket bucket(root / "bucket");
  write_file(bucket.root() / "left/over", "old");
  const auto every_third = [](int call) {
    return call % 3 == 1 ? Fault::kFailInPart : Fault::kNone;
  };
  Connection writer(bucket, [&](int call) { return call == 1 ? Fault::kNone : every_third(call); });
  remote::upload_checkpoint(writer, root / "source", true);
  Connection reader(bucket, every_third);
  ASSERT_TRUE(remote::download_checkpoint(reader, root / "target"));
  EXPECT_EQ(tree_of(root / "target"), tree_of(root / "source"));
}

TEST_F(TransferTest, AnUploadThatStoppedIsNeverTakenForACheckpoint) {
  for (const int last : {1, 2, 3}) {
    Bucket bucket(root / std::to_string(last));
    Connection writer(bucket,
                      [&](int call) { return call < last ? Fault::kNone : Fault::kFailBefore; });
    EXPECT_THROW(remote::upload_checkpoint(writer, root / "source", false, 0), StorageError);
    Connection reader(bucket);
    EXPECT_THAT(storage_error_of([&] { remote::download_checkpoint(reader, root / "target"); }),
                HasSubstr("has not finished"));
  }
}

TEST_F(TransferTest, AFailedDownloadLeavesTheDirectoryAsItWas) {
  Bucket bucket(root / "source");
  write_file(root / "old/shards/1", "mine");
  for (const char* target : {"old", "new"}) {
    Connection reader(bucket,
                      [](int call) { return call > 0 ? Fault::kFailInPart : Fault::kNone; });
    EXPECT_THROW(remote::download_checkpoint(reader, root / target, 0), StorageError);
  }
  EXPECT_EQ(tree_of(root / "old").size(), 2);
  EXPECT_EQ(content_of(root / "old/shards/1"), "mine");
  EXPECT_FALSE(fs::exists(root / "new"));
}

TEST_F(TransferTest, TheOutboxKeepsADiscardedCheckpointUntilItIsDropped) {
  const auto files = tree_of(root / "source");
  fs::create_directories(root / "t0");
  remote::Outbox outbox(root, root / "outbox");
  for (const std::string moment : {"before", "during", "after"}) {
    SCOPED_TRACE("removed " + moment + " the pinning");
    const std::string path = "t0/" + moment;
    fs::copy(root / "source", root / "staged", fs::copy_options::recursive);
    outbox.publish("staged", path);
    EXPECT_EQ(fs::hard_link_count(root / path / "shards/1"), 1);  // the driver's loop links nothing
    auto pinned = std::async(moment == "during" ? std::launch::async : std::launch::deferred,
                             [&] { return outbox.pin(path); });
    if (moment == "after") {
      pinned.wait();
    }
    outbox.remove(path);
    const fs::path copy = pinned.get().value();
    EXPECT_FALSE(fs::exists(root / path));
    EXPECT_EQ(tree_of(copy), files);
    outbox.drop_removed();
    EXPECT_FALSE(fs::exists(copy));
    EXPECT_TRUE(outbox.is_reserved(path));
  }
}

TEST_F(TransferTest, TheOutboxPassesOverACheckpointThatTheUserDeleted) {
  remote::Outbox outbox(root, root / "outbox");
  outbox.publish("source", "checkpoint");
  fs::remove_all(root / "checkpoint");
  EXPECT_EQ(outbox.pin("checkpoint"), std::nullopt);
}

}  // namespace
}  // namespace tunewright::testing
