#include "analysis/experiment.h"

#include "analysis/table.h"
#include "store/journal_fixture.h"
#include "store/journal_reader.h"

namespace tunewright::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Every test runs on a local disk and as on a network file system.
class ExperimentTest : public ScratchTest, public ::testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    ScratchTest::SetUp();
    if (GetParam()) {
      pretend_network();
    }
  }
  [[nodiscard]] std::vector<fs::path> state_files() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::directory_iterator(directory)) {
      if (entry.path().filename().native().starts_with("experiment_state-")) {
        found.push_back(entry.path());
      }
    }
    std::ranges::sort(found);
    return found;
  }
};

INSTANTIATE_TEST_SUITE_P(OnNetwork, ExperimentTest, ::testing::Bool());

std::vector<double> losses_of(const Experiment& experiment, TrialId trial) {
  std::vector<double> losses;
  experiment.visit_history(
      trial, [&](const Step& step) { losses.push_back(step.result->number("loss").value()); });
  return losses;
}

std::vector<Value> cells_of(const TableColumn& column) {
  std::vector<Value> cells;
  cells.reserve(column.size());
  for (std::size_t row = 0; row < column.size(); ++row) {
    cells.push_back(column.at(row));
  }
  return cells;
}

TEST_P(ExperimentTest, AMissingExperimentIsNamed) {
  EXPECT_THAT(storage_error_of([&] { const Experiment experiment(directory); }),
              HasSubstr(directory.native()));
  write_file(directory / "experiment_state-1.json", "{\"other\": []}");
  EXPECT_THAT(storage_error_of([&] { const Experiment experiment(state_files()[0]); }),
              HasSubstr("not the state file of a Tunewright experiment"));
}

TEST_P(ExperimentTest, FollowsALiveRunOnRequest) {
  Store store(directory);
  Experiment experiment(directory);
  EXPECT_EQ(experiment.size(), 0);
  EXPECT_FALSE(experiment.refresh());
  store.commit(Facts{created(0), started(0), reported(0, 1, {{"loss", 3}})});
  EXPECT_TRUE(experiment.refresh());
  EXPECT_EQ(experiment.status(0), Status::kRunning);

  store.commit(Facts{reported(0, 2, {{"loss", 2}}), ended(0, EndReason::kFailed)});
  EXPECT_THAT(losses_of(experiment, 0), ElementsAre(3));
  EXPECT_THAT(experiment.latest("loss"), ElementsAre(3));
  experiment.refresh();
  EXPECT_EQ(experiment.status(0), Status::kError);

  store.commit(Facts{created(0), started(0)});
  EXPECT_EQ(experiment.trial(0).state.status, Status::kError);
  EXPECT_THAT(experiment.latest("loss"), ElementsAre(2));
  experiment.refresh();
  EXPECT_EQ(experiment.trial(0).state.status, Status::kRunning);
  EXPECT_THROW(std::ignore = experiment.trial(1), InvalidArgument);
}

TEST_P(ExperimentTest, P9_NothingRunsWithoutADriver) {
  run_until_killed([&] {
    Store store(directory);
    store.commit(Facts{{kNoTrial, 0, fact::Stage{}}, created(0), started(0)});
    store.save_snapshot({});
    store.commit(Facts{reported(0, 1, {{"loss", 3}})});
    const Experiment live(directory);
    EXPECT_EQ(live.stage()->kind, fact::Stage::Kind::kRunning);
    die();
  });
  const Experiment experiment(directory);
  EXPECT_FALSE(experiment.has_driver());
  EXPECT_EQ(experiment.stage()->kind, fact::Stage::Kind::kInterrupted);
  EXPECT_EQ(experiment.status(0), Status::kPending);
  EXPECT_EQ(experiment.trial(0).state.status, Status::kPending);
  EXPECT_EQ(experiment.trial(0).latest("loss"), 3);
}

TEST_P(ExperimentTest, P10_ARestartReplacesTheResultsAfterItsCheckpoint) {
  Store store(directory);
  const auto report = [&](std::int64_t position, double loss) {
    store.commit(Facts{reported(0, position, {{"loss", loss}})});
  };
  store.commit(Facts{created(0), started(0)});
  report(1, 1);
  store.commit(Facts{saved(0, 0, 1)});
  report(2, -2);
  report(3, -3);
  store.commit(Facts{saved(0, 1, 1)});
  report(2, 2);
  store.commit(Facts{saved(0, 2, 2), discarded(0, 0)});
  const Experiment experiment(directory);
  const std::vector<KeptCheckpoint> kept = experiment.checkpoints(0);
  EXPECT_THAT(losses_of(experiment, 0), ElementsAre(1, 2));
  EXPECT_THAT(experiment.curves("loss"), ElementsAre(ElementsAre(1, 2)));
  ASSERT_EQ(kept.size(), 2);
  EXPECT_EQ(kept[0].step.result->number("loss"), 1);
  EXPECT_EQ(kept[1].step.result->number("loss"), 2);
}

TEST_P(ExperimentTest, ALongHistoryIsVisitedOnceWhileItsStoreChanges) {
  std::optional<Store> store(std::in_place, directory);
  Facts facts{created(0), started(0)};
  std::vector<double> expected;
  for (std::int64_t position = 1; position <= 400; ++position) {
    facts.push_back(reported(0, position, {{"loss", -1}}));
  }
  for (std::int64_t position = 1; position <= 700; ++position) {
    facts.push_back(reported(0, position, {{"loss", position}}));
    expected.push_back(static_cast<double>(position));
  }
  store->commit(facts);
  const Experiment experiment(directory);
  std::vector<double> losses;
  experiment.visit_history(0, [&](const Step& step) {
    losses.push_back(step.result->number("loss").value());
    if (step.position == 200) {
      store->commit(Facts{reported(0, 300, {{"loss", -2}})});
      store.reset();
      EXPECT_EQ(experiment.trial(0).state.position, 700);
    }
  });
  EXPECT_EQ(losses, expected);
}

TEST_P(ExperimentTest, P38_GapsAreBlankAndTheScoreIsTheLastReported) {
  Store(directory).commit(Facts{created(0), started(0), reported(0, 1, {{"train", 1}}),
                                reported(0, 2, {{"train", 2}, {"eval", Map{{"loss", 0.5}}}}),
                                reported(0, 3, {{"train", 3}}), ended(0)});
  const Experiment experiment(directory);
  EXPECT_THAT(experiment.latest("eval/loss"), ElementsAre(0.5));
  const std::vector<Table::Column> columns = history_table(experiment, 0).take_columns();
  ASSERT_EQ(columns.size(), 3);
  EXPECT_EQ(columns[1].name, "config/x");
  EXPECT_EQ(columns[2].name, "eval/loss");
  EXPECT_THAT(cells_of(columns[2].cells), ElementsAre(Value(), Value(0.5), Value()));
}

TEST_P(ExperimentTest, AnArchivedRunStaysWithItsReadersAndItsStateFile) {
  std::optional<Experiment> opened_live;
  {
    Store store(directory);
    store.commit(whole_trial(0, {1}));
    opened_live.emplace(directory);
  }
  Experiment opened_later(directory);
  Store(directory).commit(whole_trial(1, {2}));
  Store::archive(directory);
  EXPECT_FALSE(Store::exists(directory));
  Store fresh(directory);
  fresh.commit(whole_trial(0, {9}));

  for (Experiment* old : {&*opened_live, &opened_later}) {
    EXPECT_THAT(losses_of(*old, 0), ElementsAre(1));
    old->refresh();
    EXPECT_THAT(old->latest("loss"), ElementsAre(1, 2));
    EXPECT_FALSE(old->has_driver());
  }
  ASSERT_EQ(state_files().size(), 2);
  EXPECT_THAT(Experiment(state_files()[0]).latest("loss"), ElementsAre(1, 2));
  EXPECT_THAT(Experiment(state_files()[1]).latest("loss"), ElementsAre(9));
  EXPECT_THAT(Experiment(directory).latest("loss"), ElementsAre(9));
  EXPECT_EQ(Experiment::of_trial(directory / "t1").value().first.size(), 2);
}

TEST_P(ExperimentTest, OutlivesItsDirectory) {
  Store(directory).commit(whole_trial(0, {1, 2}));
  const Experiment open(directory);
  const Experiment copy(directory, open.image());
  fs::remove_all(directory);
  EXPECT_THAT(losses_of(open, 0), ElementsAre(1, 2));
  EXPECT_THAT(losses_of(copy, 0), ElementsAre(1, 2));
}

TEST_P(ExperimentTest, P14_PollingSeesWholeCommitsWhileTheLogTurnsOver) {
  constexpr TrialId kTrials = 600;
  Store(directory).commit(whole_trial(0, {0}));
  const pid_t writer = start_child([&] {
    Store store(directory);
    EXPECT_EQ(fs::exists(file.native() + "-shm"), !GetParam());
    for (TrialId trial = 1; trial < kTrials; ++trial) {
      const Map result{{"loss", trial}, {"padding", std::string(40'000, 'p')}};
      store.commit(Facts{created(trial), started(trial), reported(trial, 1, result), ended(trial)});
    }
  });
  Experiment experiment(directory);
  int status = 0;
  for (bool is_over = false; !is_over;) {
    is_over = ::waitpid(writer, &status, WNOHANG) == writer;
    experiment.refresh();
    const TrialId newest = experiment.size() - 1;
    EXPECT_EQ(experiment.status(newest), Status::kTerminated);
    EXPECT_THAT(losses_of(experiment, newest), ElementsAre(newest));
    EXPECT_EQ(experiment.trial(newest / 2).latest("loss"), newest / 2);
  }
  EXPECT_EQ(status, 0);
  EXPECT_EQ(experiment.size(), kTrials);
}

TEST_P(ExperimentTest, P14_AReaderThatHangsDoesNotHoldUpTheWriter) {
  constexpr TrialId kTrials = 40;
  Store store(directory);
  store.commit(whole_trial(0, {0}));
  JournalReader reader(file);
  Sequence seen = 0;
  int calls = 0;
  reader.read([&](const Journal& journal) {
    seen = journal.last_sequence();
    for (TrialId trial = 1; calls == 0 && trial < kTrials; ++trial) {
      const Map result{{"padding", std::string(500'000, 'p')}};
      store.commit(Facts{created(trial), reported(trial, 1, result)});
    }
    ++calls;
  });
  // Without locks, the reader notices that the file has changed and starts again.
  EXPECT_EQ(calls, GetParam() ? 2 : 1);
  EXPECT_EQ(seen, GetParam() ? 4 + (2 * (kTrials - 1)) : 4);
}

}  // namespace
}  // namespace tunewright::testing
