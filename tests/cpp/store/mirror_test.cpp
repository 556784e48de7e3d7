#include "store/remote/mirror.h"

#include <chrono>
#include <future>
#include <set>
#include <thread>

#include "base/random.h"
#include "store/faulty_bucket.h"
#include "store/journal_reader.h"
#include "store/recorder.h"
#include "store/remote/direct.h"
#include "store/remote/manifest.h"

namespace tunewright::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::int64_t kLastStep = 4;
// Long enough that no heartbeat is due within a test.
constexpr double kLongLease = 600;
constexpr double kShortLease = 0.05;

// These tests make hundreds of runs, and none depends on what reaches a disk.
class MirrorTest : public ScratchTest {
 protected:
  void SetUp() override {
    ::setenv("TMPDIR", fs::exists("/dev/shm") ? "/dev/shm" : usual_.c_str(), 1);
    ScratchTest::SetUp();
  }
  void TearDown() override {
    ScratchTest::TearDown();
    ::setenv("TMPDIR", usual_.c_str(), 1);
  }

 private:
  fs::path usual_ = fs::temp_directory_path();
};

// The time limit only ends a test that would otherwise hang.
void wait_until(const std::function<bool()>& is_done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!is_done()) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
}

// A checkpoint's note names the driver that saved it, and so do its files.
void expect_whole_checkpoint(const fs::path& experiment, const CheckpointRef& checkpoint) {
  for (const char* name : {"weights", "optimiser/state"}) {
    EXPECT_EQ(content_of(experiment / checkpoint.path / name),
              checkpoint.note.as_string() + checkpoint.path)
        << experiment << " " << name;
  }
}

// A bucket that checks, after every change, that its latest manifest has all that it needs.
class WatchedBucket : public Bucket {
 public:
  explicit WatchedBucket(const fs::path& root) : Bucket(root / "bucket") {
    after_change = [this] { expect_whole_manifest(); };
  }

  [[nodiscard]] std::vector<std::string> keys(const std::string& folder) {
    std::vector<std::string> keys;
    for (const ObjectStore::Object& object : Connection(*this).list(folder)) {
      keys.push_back(object.key);
    }
    return keys;
  }

  // How many results the latest manifest's store holds.
  std::atomic<std::int64_t> published_step = 0;

 private:
  void expect_whole_manifest() {
    Connection direct(*this);
    const std::optional<remote::Manifest> manifest = remote::latest_manifest(direct);
    if (!manifest || !manifest->has_store()) {
      EXPECT_EQ(store_key_, "") << "the published experiment is gone";
      return;
    }
    for (const auto& [path, object] : manifest->files) {
      std::error_code missing;
      ASSERT_EQ(fs::file_size(root() / object.key, missing), object.size) << object.key;
    }
    const std::string& key = manifest->files.at(".tunewright/store.db").key;
    if (std::exchange(store_key_, key) != key) {
      JournalReader(root() / key).read([&](const Journal& journal) {
        checkpoints_ = journal.checkpoints({});
      });
      const std::int64_t step = checkpoints_.empty() ? 0 : checkpoints_.back().checkpoint.position;
      EXPECT_GE(step, published_step.exchange(step)) << "published results were lost";
    }
    for (const StoredCheckpoint& stored : checkpoints_) {
      expect_whole_checkpoint(root(), stored.checkpoint);
    }
  }

  std::string store_key_;
  std::vector<StoredCheckpoint> checkpoints_;
};

// Runs or resumes one trial that saves at every step and keeps its two latest checkpoints.
class TestDriver {
 public:
  TestDriver(std::shared_ptr<ObjectStore> connection, const fs::path& directory, double lease_s,
             double patience_s = 60)
      : mirror(std::move(connection), {.directory = directory,
                                       .interval_s = 0.001,
                                       .running_files_s = 0,
                                       .lease_s = lease_s,
                                       .patience_s = patience_s}),
        store_(std::in_place, directory),
        recorder_(std::in_place, *store_, mirror.checkpoints(), LogFiles{.tensorboard = false}) {
    if (store_->trial_count() == 0) {
      recorder_->record(Facts{created(0), started(0)});
    }
    mirror.start(*store_);
    const Trial trial = store_->trial(0);
    mirror.fetch(trial);
    step = static_cast<std::int64_t>(trial.last_result->number("step").value_or(0));
    if (trial.state.resume) {
      expect_whole_checkpoint(directory, *trial.state.resume);
    }
  }

  void advance() {
    const std::int64_t index = step++;
    Fact save = saved(0, index, step, "t0/.staging-a");
    CheckpointRef& checkpoint = std::get<fact::Saved>(save.what).checkpoint;
    while (mirror.is_taken(checkpoint.path)) {
      checkpoint.path += '_';
    }
    checkpoint.note = mirror.directory().filename().native();
    for (const char* name : {"weights", "optimiser/state"}) {
      write_file(mirror.directory() / "t0/.staging-a" / name,
                 checkpoint.note.as_string() + checkpoint.path);
    }
    if (node != nullptr) {
      const fs::path staged = mirror.directory() / "t0/.staging-a";
      const CheckpointStub stub = remote::upload_incoming(*node, staged, 0, never_cancelled);
      fs::remove_all(staged);
      stub.write(staged);
    }
    Facts facts{reported(0, step, {{"step", step}}), save};
    if (const auto kept = store_->checkpoints(); kept.size() == 2) {
      facts.push_back({0, 0, fact::Discarded{kept[0].checkpoint.key, kept[0].checkpoint.path}});
    }
    recorder_->record(facts);
    recorder_->flush();
  }

  void close() {
    while (step < kLastStep) {
      advance();
    }
    recorder_->record(Facts{ended(0)});
    recorder_.reset();
    store_.reset();
  }

  void finish() {
    close();
    mirror.finish();
  }

  Mirror mirror;
  std::int64_t step = 0;
  ObjectStore* node = nullptr;  // if set, checkpoints go through it, and stubs are recorded

 private:
  std::optional<Store> store_;
  std::optional<Recorder> recorder_;
};

// The bucket holds the finished run and no leftovers, and the next driver need not wait.
void expect_finished_run(WatchedBucket& bucket) {
  EXPECT_EQ(bucket.published_step, kLastStep);
  EXPECT_EQ(std::ranges::count(content_of(bucket.root() / "t0/result.json"), '\n'), kLastStep);
  EXPECT_THAT(bucket.keys("t0"), ::testing::Contains(HasSubstr("checkpoint_")).Times(4));
  EXPECT_THAT(bucket.keys(remote::kManifestFolder), ::testing::SizeIs(1));
  EXPECT_THAT(bucket.keys(remote::kIncomingFolder), ::testing::IsEmpty());
  Connection direct(bucket);
  const remote::Manifest manifest = remote::latest_manifest(direct).value();
  EXPECT_EQ(manifest.driver, "");
  std::set<std::string> needed;
  for (const auto& [path, object] : manifest.files) {
    needed.insert(object.key);
  }
  EXPECT_THAT(bucket.keys(remote::kStateFolder), ::testing::IsSubsetOf(needed));
}

// Runs until the end, or until `is_cut_off`. Step 3 does not wait for its upload, so a checkpoint
// may be discarded while it is on its way. Sets `reached` to the latest committed step.
void run_waiting_for_uploads(const std::shared_ptr<ObjectStore>& connection,
                             const fs::path& directory, double lease_s, WatchedBucket& bucket,
                             const std::atomic<bool>& is_cut_off,
                             std::atomic<std::int64_t>& reached) {
  std::ignore = storage_error_of([&] {
    Connection node(bucket);
    TestDriver driver(connection, directory, lease_s, 0);
    while (driver.step < kLastStep && !is_cut_off) {
      driver.node = driver.step == 0 ? nullptr : &node;  // both ways, in every such run
      driver.advance();
      reached = driver.step;
      wait_until([&] { return is_cut_off || reached == 3 || bucket.published_step == reached; });
    }
    if (!is_cut_off) {
      driver.finish();
    }
  });
}

// The runs mostly wait, so several go at once.
void for_each_seed(int count, const std::function<void(int)>& run) {
  std::atomic<int> next = 0;
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&] {
      for (int seed = next++; seed < count; seed = next++) {
        SCOPED_TRACE(seed);
        EXPECT_NO_THROW(run(seed));
      }
    });
  }
}

Fault any_fault(Rng& rng) { return static_cast<Fault>(1 + rng.below(3)); }

int calls_of_a_whole_run(const fs::path& root) {
  WatchedBucket bucket(root);
  const auto connection = std::make_shared<Connection>(bucket);
  std::atomic<std::int64_t> reached = 0;
  run_waiting_for_uploads(connection, root / "a", kLongLease, bucket, false, reached);
  expect_finished_run(bucket);
  return connection->calls();
}

// The call with this number goes wrong, and no later one arrives.
std::shared_ptr<Connection> dying_at(Bucket& bucket, int last, Fault fault,
                                     std::atomic<bool>& is_dead) {
  return std::make_shared<Connection>(bucket, [last, fault, &is_dead](int call) {
    if (call < last) {
      return Fault::kNone;
    }
    is_dead = true;
    return call == last ? fault : Fault::kFailBefore;
  });
}

TEST_F(MirrorTest, ADriverMayDieAtAnyCallAndTheRunGoesOnElsewhere) {
  for_each_seed(calls_of_a_whole_run(root / "whole"), [&](int call) {
    const fs::path place = root / std::to_string(call);
    WatchedBucket bucket(place);
    Rng rng(1, call);
    std::atomic<bool> is_dead = false;
    std::atomic<std::int64_t> reached = 0;
    run_waiting_for_uploads(dying_at(bucket, call, any_fault(rng), is_dead), place / "a",
                            kLongLease, bucket, is_dead, reached);
    const std::int64_t published = bucket.published_step;
    TestDriver second(std::make_shared<Connection>(bucket), place / "b", kShortLease);
    EXPECT_EQ(second.step, published);
    second.finish();
    expect_finished_run(bucket);
  });
}

TEST_F(MirrorTest, AResumeOnTheSameDiskLosesNothingThoughAnEarlierResumeDied) {
  constexpr int kCallsOfAStart = 12;
  for_each_seed(3 * kCallsOfAStart, [&](int seed) {
    const fs::path place = root / std::to_string(seed);
    WatchedBucket bucket(place);
    std::atomic<bool> is_dead = false;
    {
      const auto plan = [&](int) { return is_dead ? Fault::kFailBefore : Fault::kNone; };
      TestDriver first(std::make_shared<Connection>(bucket, plan), place / "a", kLongLease);
      first.advance();
      wait_until([&] { return bucket.published_step == 1; });
      is_dead = true;
      first.advance();
    }
    std::ignore = storage_error_of([&] {
      const auto fault = static_cast<Fault>(1 + (seed % 3));
      const TestDriver second(dying_at(bucket, seed / 3, fault, is_dead), place / "a", kLongLease,
                              0);
    });
    TestDriver third(std::make_shared<Connection>(bucket), place / "a", kShortLease);
    EXPECT_EQ(third.step, 2);
    third.finish();
    expect_finished_run(bucket);
  });
}

TEST_F(MirrorTest, FailedAndSlowCallsAreRetriedUntilAllIsThere) {
  for_each_seed(24, [&](int seed) {
    const fs::path place = root / std::to_string(seed);
    WatchedBucket bucket(place);
    Rng rng(2, seed);
    std::map<int, Fault> faults;
    while (faults.size() < 4) {
      faults[8 + static_cast<int>(rng.below(60))] = any_fault(rng);
    }
    const auto plan = [&](int call) {
      std::this_thread::sleep_for(std::chrono::milliseconds(Rng(seed, call).chance(0.1) ? 10 : 0));
      return faults.contains(call) ? faults.at(call) : Fault::kNone;
    };
    TestDriver driver(std::make_shared<Connection>(bucket, plan), place / "a", kLongLease);
    while (driver.step < kLastStep) {
      driver.advance();
      if (rng.chance(0.5)) {
        wait_until([&] { return bucket.published_step == driver.step; });
      }
    }
    driver.finish();
    expect_finished_run(bucket);
  });
}

TEST_F(MirrorTest, AFrozenDriverThatWakesAfterATakeoverHarmsNothing) {
  for_each_seed(24, [&](int seed) {
    const fs::path place = root / std::to_string(seed);
    WatchedBucket bucket(place);
    constexpr double kLease = 0.3;
    std::promise<void> thaw;
    std::atomic<bool> is_frozen = false;
    std::atomic<int> calls_left = 2 * seed;
    const auto plan = [&, thawed = thaw.get_future().share()](int) {
      if (bucket.published_step > 0 && calls_left-- <= 0) {
        is_frozen = true;
        thawed.wait();
      }
      return Fault::kNone;
    };
    TestDriver first(std::make_shared<Connection>(bucket, plan), place / "a", kLease);
    while (!is_frozen && first.step < kLastStep) {
      first.advance();
      wait_until([&] { return is_frozen || bucket.published_step == first.step; });
    }
    wait_until([&] { return is_frozen.load(); });
    // A call that was under way at the freeze would show as a sign of life.
    std::optional<TestDriver> second;
    wait_until([&] {
      const auto connection = std::make_shared<Connection>(bucket);
      return storage_error_of([&] { second.emplace(connection, place / "b", kLease); }).empty();
    });
    second->finish();
    expect_finished_run(bucket);
    thaw.set_value();
    EXPECT_THAT(storage_error_of([&] { first.finish(); }), HasSubstr("has taken over"));
    Connection direct(bucket);
    EXPECT_EQ(remote::latest_manifest(direct).value().driver, "");
  });
}

TEST_F(MirrorTest, NothingIsUploadedOnceOthersMayHaveSeenTheLeaseReleased) {
  WatchedBucket bucket(root);
  Connection direct(bucket);
  std::vector<std::string> released_state;
  const auto fail_once_released = [&](int) {
    const std::optional<remote::Manifest> manifest = remote::latest_manifest(direct);
    if (!released_state.empty() || !manifest || !manifest->driver.empty()) {
      return Fault::kNone;
    }
    released_state = bucket.keys(remote::kStateFolder);
    return Fault::kFailBefore;
  };
  TestDriver(std::make_shared<Connection>(bucket, fail_once_released), root / "a", kLongLease)
      .finish();
  EXPECT_EQ(bucket.keys(remote::kStateFolder), released_state);
  expect_finished_run(bucket);
}

TEST_F(MirrorTest, AnOutageHoldsUpNoReportAndIsToldOnce) {
  WatchedBucket bucket(root);
  std::atomic<bool> is_down = false;
  const auto plan = [&](int) { return is_down ? Fault::kFailBefore : Fault::kNone; };
  const auto connection = std::make_shared<Connection>(bucket, plan);
  TestDriver driver(connection, root / "a", kLongLease);
  is_down = true;
  const int calls = connection->calls();
  while (driver.step < kLastStep) {
    driver.advance();
  }
  wait_until([&] { return connection->calls() > calls + 2; });
  EXPECT_THAT(driver.mirror.take_warnings(), ::testing::ElementsAre(HasSubstr("being retried")));
  is_down = false;
  std::vector<std::string> warnings;
  wait_until([&] { return !(warnings = driver.mirror.take_warnings()).empty(); });
  EXPECT_THAT(warnings, ::testing::ElementsAre(HasSubstr("caught up")));
  driver.finish();
  expect_finished_run(bucket);
}

TEST_F(MirrorTest, AnOutageAtTheEndSaysWhereTheWorkIsAndAResumeUploadsIt) {
  WatchedBucket bucket(root);
  {
    const auto plan = [](int call) { return call < 8 ? Fault::kNone : Fault::kFailBefore; };
    TestDriver driver(std::make_shared<Connection>(bucket, plan), root / "a", kLongLease, 0);
    EXPECT_THAT(storage_error_of([&] { driver.finish(); }),
                HasSubstr("kept in " + (root / "a").native()));
  }
  TestDriver again(std::make_shared<Connection>(bucket), root / "a", kLongLease);
  EXPECT_EQ(again.step, kLastStep);
  again.finish();
  expect_finished_run(bucket);
}

TEST_F(MirrorTest, ASecondDriverIsRefusedAndTheFirstGoesOn) {
  WatchedBucket bucket(root);
  TestDriver first(std::make_shared<Connection>(bucket), root / "a", kShortLease);
  EXPECT_THAT(
      storage_error_of([&] { TestDriver(std::make_shared<Connection>(bucket), root / "b", 5); }),
      HasSubstr("is being run by process"));
  first.finish();
  expect_finished_run(bucket);
}

TEST_F(MirrorTest, OfDriversThatStartTogetherAtMostOneStaysInCharge) {
  for_each_seed(16, [&](int seed) {
    const fs::path place = root / std::to_string(seed);
    WatchedBucket bucket(place);
    const auto start = [&](int number) {
      const auto plan = [=](int call) {
        const std::uint64_t pause = Rng(seed, (2 * call) + number).below(2000);
        std::this_thread::sleep_for(std::chrono::microseconds(pause));
        return Fault::kNone;
      };
      std::unique_ptr<TestDriver> driver;
      std::ignore = storage_error_of([&] {
        driver = std::make_unique<TestDriver>(std::make_shared<Connection>(bucket, plan),
                                              place / std::to_string(number), 1);
      });
      return driver;
    };
    auto other = std::async(std::launch::async, start, 1);
    const std::array drivers{start(0), other.get()};
    EXPECT_LE(std::ranges::count_if(drivers,
                                    [](const auto& driver) {
                                      return driver &&
                                             storage_error_of([&] { driver->finish(); }).empty();
                                    }),
              1);
  });
}

TEST_F(MirrorTest, AStaleWorkingCopyIsSetAsideAndNotUploaded) {
  WatchedBucket bucket(root);
  TestDriver(std::make_shared<Connection>(bucket), root / "a", kLongLease).advance();
  TestDriver(std::make_shared<Connection>(bucket), root / "b", kShortLease).finish();
  TestDriver again(std::make_shared<Connection>(bucket), root / "a", kLongLease);
  EXPECT_EQ(again.step, kLastStep);
  EXPECT_TRUE(Store::exists(root / "a.replaced-1"));
}

TEST_F(MirrorTest, AReaderGetsAWholeStateThoughTheDriverReplacesItMeanwhile) {
  WatchedBucket bucket(root);
  TestDriver driver(std::make_shared<Connection>(bucket), root / "a", kLongLease);
  const auto publish_a_step = [&] {
    driver.advance();
    wait_until([&] {
      return bucket.published_step == driver.step && bucket.keys(remote::kStateFolder).size() == 1;
    });
  };
  publish_a_step();
  // Between the reader's listing and the manifest, and then between the manifest and the store.
  Connection reader(bucket, [&](int call) {
    if (call == 1 || call == 4) {
      publish_a_step();
    }
    return Fault::kNone;
  });
  ASSERT_TRUE(remote::download_state(reader, root / "copy"));
  EXPECT_EQ(Store(root / "copy").trial(0).state.position, 3);
}

}  // namespace
}  // namespace tunewright::testing
