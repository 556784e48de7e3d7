#include <cmath>
#include <limits>

#include "base/values.h"
#include "store/journal_fixture.h"
#include "store/object_files.h"

namespace tunewright::testing {
namespace {

using ::testing::ElementsAre;
using StoreTest = ScratchTest;

TEST_F(StoreTest, KeepsItsDefinitionAndElapsedTime) {
  EXPECT_FALSE(Store::exists(directory));
  {
    Store store(directory);
    EXPECT_TRUE(store.definition().empty());
    store.set_definition({{"name", "first"}});
    store.commit(whole_trial(0, {1, 2, 3}));
    store.save_elapsed(7.5);
  }
  EXPECT_TRUE(Store::exists(directory));
  EXPECT_FALSE(fs::exists(file.native() + "-wal"));
  Store store(directory);
  EXPECT_EQ(store.definition(), (Map{{"name", "first"}}));
  EXPECT_EQ(store.elapsed_s(), 7.5);
  store.commit(Facts{{kNoTrial, 9, fact::Stage{}}});
  EXPECT_EQ(store.elapsed_s(), 9);
}

TEST_F(StoreTest, P36_NanInfinityAndAbsenceStayDistinct) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Map result{{"a", std::nan("")}, {"b", kInfinity}, {"c", -kInfinity}, {"d", nullptr}};
  Store(directory).commit(Facts{created(0), started(0), reported(0, 1, result), ended(0)});
  const Store store(directory);
  EXPECT_EQ(*store.trial(0).last_result, result);
  Facts facts;
  store.replay(2, [&](const Fact& fact) { facts.push_back(fact); });
  ASSERT_EQ(facts.size(), 2);
  EXPECT_EQ(*std::get<fact::Reported>(facts[0].what).result, result);
}

TEST_F(StoreTest, P9_CommittedFactsSurviveAKill) {
  run_until_killed([&] {
    Store store(directory);
    store.commit(whole_trial(0, {1}));
    store.commit(Facts{created(1), started(1), reported(1, 1, {{"loss", 4}})});
    die();
  });
  const Store store(directory);
  EXPECT_EQ(count_facts(store), 7);
  ASSERT_EQ(store.unfinished().size(), 1);
  EXPECT_EQ(store.unfinished()[0].latest("loss"), 4);
}

TEST_F(StoreTest, ASnapshotShowsItsOwnMomentWhateverFollows) {
  {
    Store store(directory);
    store.commit(whole_trial(0, {1}));
    store.commit(whole_trial(1, {1}, EndReason::kFailed));
    store.commit(whole_trial(2, {1}, EndReason::kFailed));
    store.commit(Facts{created(3), started(3), created(4)});
    store.save_snapshot(Map{{"rung", 3}});
    store.commit(whole_trial(1, {2}));
    store.commit(Facts{created(2), ended(3), created(5)});
  }
  const Store store(directory);
  const Snapshot snapshot = store.load_snapshot();
  EXPECT_EQ(snapshot.sequence, 15);
  EXPECT_THAT(snapshot.statuses, ElementsAre(Status::kTerminated, Status::kError, Status::kError,
                                             Status::kRunning, Status::kPending));
  ASSERT_EQ(snapshot.unfinished.size(), 2);
  EXPECT_EQ(snapshot.unfinished[0].plan.id, "id3");
  EXPECT_EQ(snapshot.policies, Value(Map{{"rung", 3}}));

  std::vector<TrialId> unfinished;
  for (const Trial& trial : store.unfinished()) {
    unfinished.push_back(trial.number);
  }
  EXPECT_THAT(unfinished, ElementsAre(2, 4, 5));
  EXPECT_TRUE(store.finished(EndReason::kFailed).empty());
  EXPECT_EQ(store.finished(EndReason::kReturned).size(), 3);
}

TEST_F(StoreTest, ReplaysOneTrialAcrossOthersAndReruns) {
  Store store(directory);
  store.commit(Facts{created(0), created(1), reported(0, 1, {{"n", 1}}), reported(1, 1, {{"n", 9}}),
                     ended(0, EndReason::kFailed)});
  store.commit(Facts{created(0), reported(1, 2, {{"n", 9}}), reported(0, 1, {{"n", 2}})});
  std::vector<double> seen;
  store.replay_trial(0, [&](const Fact& fact) {
    const auto* report = std::get_if<fact::Reported>(&fact.what);
    seen.push_back(report != nullptr ? *report->result->number("n") : 0);
  });
  EXPECT_THAT(seen, ElementsAre(0, 1, 0, 0, 2));
}

TEST_F(StoreTest, ListsTheCheckpointsThatRemainOldestFirst) {
  Store store(directory);
  store.commit(
      Facts{created(0), created(1), saved(1, 0, 1), saved(0, 0, 1), saved(0, 1, 2), ended(0)});
  store.commit(Facts{discarded(0, 0)});
  const auto kept = store.checkpoints();
  ASSERT_EQ(kept.size(), 2);
  EXPECT_EQ(kept[0].checkpoint.path, "t1/checkpoint_0");
  EXPECT_EQ(kept[1].score, 1);
  EXPECT_EQ(store.checkpoints(0).size(), 1);
  EXPECT_EQ(store.unfinished().size(), 1);
}

TEST_F(StoreTest, ALargeObjectIsKeptOnceAndMovesWithTheDirectory) {
  const std::string payload(100'000, 'p');
  const Map config{{"data", make_opaque("<data>", payload)}};
  Store(directory).commit(Facts{created(0, config), created(1, config), ended(1)});
  fs::rename(directory, root / "moved");
  const Store store(root / "moved");
  EXPECT_EQ(std::distance(fs::directory_iterator(store.object_path()), {}), 1);
  EXPECT_LT(fs::file_size(root / "moved/.tunewright/store.db"), payload.size());
  EXPECT_EQ(payload_of(*store.trial(1).plan.config["data"].as_opaque()), payload);
}

}  // namespace
}  // namespace tunewright::testing
