#include "store/recorder.h"

#include <algorithm>
#include <cmath>

#include "base/values.h"
#include "store/journal_fixture.h"

namespace tunewright::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

struct Writer {
  explicit Writer(const fs::path& directory, LogFiles files = {})
      : store(directory),
        storage(local_checkpoint_storage(directory)),
        recorder(store, *storage, files) {}
  void operator()(const Facts& facts) { recorder.record(facts); }

  Store store;
  std::unique_ptr<CheckpointStorage> storage;
  Recorder recorder;
};

// Local storage whose process dies at a chosen moment.
class DyingStorage final : public CheckpointStorage {
 public:
  DyingStorage(const fs::path& directory, bool after_publish)
      : real_(local_checkpoint_storage(directory)), after_publish_(after_publish) {}
  void publish(const std::string& staged, const std::string& path) override {
    real_->publish(staged, path);
    if (after_publish_) {
      die();
    }
  }
  void remove(const std::string& /*path*/) override { die(); }
  [[nodiscard]] std::vector<std::string> list(const std::string& directory) const override {
    return real_->list(directory);
  }

 private:
  std::unique_ptr<CheckpointStorage> real_;
  bool after_publish_;
};

class RecorderTest : public ScratchTest {
 protected:
  [[nodiscard]] std::string text_of(const std::string& name) const {
    return content_of(directory / name);
  }
  [[nodiscard]] std::vector<std::string> folders() const {
    return local_checkpoint_storage(directory)->list("t0");
  }
  Fact staged(std::int64_t index) {
    write_file(directory / "t0/.staging-a/state", std::to_string(index));
    return saved(0, index, index + 1, "t0/.staging-a");
  }
  void die_while_replacing_a_checkpoint(bool after_publish) {
    {
      Writer write(directory);
      write({created(0), started(0)});
      write({staged(0)});
    }
    run_until_killed([&] {
      Store store(directory);
      DyingStorage storage(directory, after_publish);
      Recorder recorder(store, storage, {});
      recorder.record(Facts{staged(1), discarded(0, 0)});
    });
    ASSERT_THAT(folders(), ElementsAre("checkpoint_0", "checkpoint_1"));
  }
};

Fact logged(const std::string& file, const std::string& line, const std::string& copy_from = {}) {
  return {kNoTrial, 0, fact::Logged{file, line, copy_from}};
}

TEST_F(RecorderTest, WritesParamsAtTheStartAndTheRestByTheEnd) {
  Writer write(directory);
  write({created(0, {{"b", 1}, {"a", "x"}})});
  EXPECT_FALSE(fs::exists(directory / "t0"));
  write({started(0)});
  EXPECT_EQ(text_of("t0/params.json"), "{\n  \"a\": \"x\",\n  \"b\": 1\n}");
  write({reported(0, 1, {{"loss", std::nan("")}, {"eval", Map{{"ok", true}}}}), ended(0)});
  EXPECT_EQ(text_of("t0/result.json"),
            R"({"loss": NaN, "eval": {"ok": true}, "config": {"b": 1, "a": "x"}})"
            "\n");
  EXPECT_EQ(text_of("t0/progress.csv"), "loss,eval/ok\nnan,True\n");
}

TEST_F(RecorderTest, ATrialThatNeverReportsHasAnEmptyLogAndNoCsv) {
  Writer write(directory);
  write(whole_trial(0, {}));
  EXPECT_EQ(fs::file_size(directory / "t0/result.json"), 0);
  EXPECT_FALSE(fs::exists(directory / "t0/progress.csv"));
}

TEST_F(RecorderTest, WritesOnlyTheFilesAskedFor) {
  Writer write(directory, {.json = false, .tensorboard = false});
  write(whole_trial(0, {1}));
  EXPECT_EQ(std::distance(fs::directory_iterator(directory / "t0"), {}), 1);
  Facts homeless = whole_trial(1, {1});
  std::get<fact::Created>(homeless[0].what).trial.plan.directory.clear();
  write(homeless);
  // The first trial's directory, the state file and the private folder.
  EXPECT_EQ(std::distance(fs::directory_iterator(directory), {}), 3);
}

TEST_F(RecorderTest, P38_ANewKeyWidensTheHeaderAlsoAcrossAResume) {
  {
    Writer write(directory);
    write({created(0), started(0), reported(0, 1, {{"train", "a\n\"b\","}})});
    write.recorder.flush();
    write({reported(0, 2, {{"train", 2}}), reported(0, 3, {{"val", 0.5}, {"train", 3}})});
    write({moved(0, Status::kPending)});
    EXPECT_EQ(text_of("t0/progress.csv"), "train,val\n\"a\n\"\"b\"\",\",\n2,\n3,0.5\n");
  }
  Writer write(directory);
  write({started(0), reported(0, 4, {{"test", 1}}), ended(0)});
  EXPECT_EQ(text_of("t0/progress.csv"), "train,val,test\n\"a\n\"\"b\"\",\",,\n2,,\n3,0.5,\n,,1\n");
}

// A trial that reports a new key each time.
class NewKeysTest : public RecorderTest {
 protected:
  static constexpr std::int64_t kReports = 400;

  // Returns how many times the file was rewritten.
  std::int64_t report_all(Writer& write) {
    write({created(0), started(0)});
    std::int64_t rewrites = 0;
    std::size_t header_length = 0;
    for (std::int64_t row = 1; row <= kReports; ++row) {
      write({reported(0, row, {{"text", "a,\n"}, {std::to_string(row), row}})});
      write.recorder.flush();
      const std::string text = text_of("t0/progress.csv");
      const std::size_t length = text.find('\n');
      rewrites += std::exchange(header_length, length) != length ? 1 : 0;
    }
    return rewrites;
  }

  // All rows, under the first `keys` of the new keys.
  static std::string table(std::int64_t keys) {
    std::string text = "text";
    for (std::int64_t row = 0; row <= kReports; ++row) {
      text += row == 0 ? "" : "\"a,\n\"";
      for (std::int64_t key = 1; key <= keys; ++key) {
        text += row == 0 || row == key ? "," + std::to_string(key) : ",";
      }
      text += '\n';
    }
    return text;
  }
};

TEST_F(NewKeysTest, RewritesAreRationedAndTheFileIsAlwaysATableOfEveryRow) {
  Writer write(directory);
  EXPECT_LT(report_all(write), kReports / 2);
  const std::string running = text_of("t0/progress.csv");
  const std::int64_t keys = std::ranges::count(running.substr(0, running.find('\n')), ',');
  EXPECT_GT(keys, kReports / 2);
  EXPECT_LT(keys, kReports);
  EXPECT_EQ(running, table(keys));
  write({moved(0, Status::kPaused)});
  EXPECT_EQ(text_of("t0/progress.csv"), table(kReports));
}

TEST_F(NewKeysTest, AResumeCompletesTheFileOfAKilledWriter) {
  run_until_killed([&] {
    Writer write(directory);
    report_all(write);
    die();
  });
  ASSERT_NE(text_of("t0/progress.csv"), table(kReports));
  Writer write(directory);
  write({ended(0)});
  EXPECT_EQ(text_of("t0/progress.csv"), table(kReports));
}

TEST_F(RecorderTest, TextNeverBecomesAFormula) {
  Writer write(directory);
  const Map result{{"=k", "=1+1"}, {"a", "@x"}, {"b", "-1+2"}, {"c", -1.5}, {"d", " +x"}};
  write({created(0), started(0), reported(0, 1, result), ended(0)});
  EXPECT_EQ(text_of("t0/progress.csv"), "'=k,a,b,c,d\n'=1+1,'@x,'-1+2,-1.5,' +x\n");
}

TEST_F(RecorderTest, EachRowHasTheConfigOfItsTime) {
  Writer write(directory);
  write({created(0), started(0), reported(0, 1, {{"config", "mine"}})});
  write({{0, 0, fact::Reconfigured{plan_of(0, {{"x", 2}})}}, reported(0, 2, {}), ended(0)});
  EXPECT_EQ(text_of("t0/result.json"), "{\"config\": {\"x\": 1}}\n{\"config\": {\"x\": 2}}\n");
  EXPECT_THAT(text_of("t0/params.json"), HasSubstr("2"));
}

TEST_F(RecorderTest, NumbersFailuresAcrossAResume) {
  const auto failed = [](const std::string& message, const Value& exception) {
    return Fact{0, 0,
                fact::Failed{{.message = message, .details = "trace", .exception = exception}}};
  };
  {
    Writer write(directory);
    write({created(0), started(0), failed("first", Value()), moved(0, Status::kPending)});
  }
  Writer write(directory);
  write({started(0), failed("second", make_opaque("e", "pickle")), ended(0, EndReason::kFailed)});
  EXPECT_THAT(text_of("t0/error.txt"), AllOf(StartsWith("Failure # 1 (occurred at 2"),
                                             HasSubstr("first\ntrace\n\nFailure # 2 ")));
  EXPECT_EQ(text_of("t0/error.pkl"), "pickle");
}

TEST_F(RecorderTest, P9_RepairsTheLogsOfAKilledWriter) {
  run_until_killed([&] {
    Writer write(directory);
    write({created(0), started(0), reported(0, 1, {{"n", 1}})});
    write.recorder.flush();
    write({reported(0, 2, {{"n", 2}})});
    die();
  });
  std::ofstream(directory / "t0/result.json", std::ios::app) << "{\"n\": 9";
  const Writer write(directory);
  EXPECT_EQ(text_of("t0/result.json"),
            "{\"n\": 1, \"config\": {\"x\": 1}}\n{\"n\": 2, \"config\": {\"x\": 1}}\n");
  EXPECT_EQ(text_of("t0/progress.csv"), "n\n1\n2\n");
  EXPECT_EQ(std::distance(fs::directory_iterator(directory / "t0"), {}), 4);
}

TEST_F(RecorderTest, P20_KeepsNoFileOpenPerTrial) {
  const auto open_files = [] { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); };
  Writer write(directory);
  write(whole_trial(0, {1}));
  const auto before = open_files();
  for (TrialId trial = 1; trial < 50; ++trial) {
    write({created(trial), started(trial), reported(trial, 1, {{"n", 1}})});
    write.recorder.flush();
  }
  EXPECT_EQ(open_files(), before);
}

TEST_F(RecorderTest, PublishesAndDiscardsCheckpoints) {
  Writer write(directory);
  write({created(0), started(0)});
  write({staged(0)});
  write({staged(1), discarded(0, 0)});
  EXPECT_THAT(folders(), ElementsAre("checkpoint_1"));
  EXPECT_EQ(text_of("t0/checkpoint_1/state"), "1");
  staged(2);
  write({{0, 0, fact::Discarded{{-1, -1}, "t0/.staging-a"}}});
  EXPECT_THAT(folders(), ElementsAre("checkpoint_1"));
}

TEST_F(RecorderTest, P9_AnUncommittedCheckpointGoesAndTheOldOneStays) {
  die_while_replacing_a_checkpoint(true);
  write_file(directory / "t0/.staging-half/state", "");
  write_file(directory / "t0/checkpoint_of_the_user/state", "");
  const Writer write(directory);
  EXPECT_THAT(folders(), ElementsAre("checkpoint_0", "checkpoint_of_the_user"));
}

TEST_F(RecorderTest, P9_ADiscardedCheckpointGoesAtTheResume) {
  die_while_replacing_a_checkpoint(false);
  const Writer write(directory);
  EXPECT_THAT(folders(), ElementsAre("checkpoint_1"));
}

TEST_F(RecorderTest, CheckpointsThatAPowerCutMisplacedAreTakenBack) {
  {
    Writer write(directory);
    write({created(0), started(0)});
    for (const int index : {0, 1, 2}) {
      const std::string name = "t0/.staging-1-" + std::to_string(index);
      write_file(directory / name / "state", std::to_string(index));
      write({saved(0, index, index + 1, name)});
    }
  }
  // The disk got a discard's rename but not its commit, and a save's commit but not its rename.
  local_checkpoint_storage(directory)->remove("t0/checkpoint_0");
  fs::rename(directory / "t0/checkpoint_2", directory / "t0/.staging-1-2");
  // Nothing may stand in for a checkpoint that the user deleted.
  fs::remove_all(directory / "t0/checkpoint_1");
  write_file(directory / "t0/.staging-1-3/state", "half");
  const Writer write(directory);
  EXPECT_THAT(folders(), ElementsAre("checkpoint_0", "checkpoint_2"));
  EXPECT_EQ(text_of("t0/checkpoint_0/state"), "0");
  EXPECT_EQ(text_of("t0/checkpoint_2/state"), "2");
}

TEST_F(RecorderTest, AFreshRunLeavesTheEarlierRunsFilesAlone) {
  die_while_replacing_a_checkpoint(false);
  Store::archive(directory);
  const Writer write(directory);
  EXPECT_THAT(folders(), ElementsAre("checkpoint_0", "checkpoint_1"));
}

TEST_F(RecorderTest, NeverDeletesWhatIsNotItsOwn) {
  Writer write(directory);
  write({created(0), started(0)});
  Fact foreign = saved(0, 0, 1);
  std::get<fact::Saved>(foreign.what).checkpoint.foreign = true;
  write_file(directory / "t0/checkpoint_0/state", "foreign");
  write_file(directory / "t0/checkpoint_1/state", "in the way");
  write_file(root / "outside/state", "outside");
  write({foreign});
  write({staged(1), discarded(0, 0), {0, 0, fact::Discarded{{0, 7}, "../outside"}}});
  EXPECT_EQ(text_of("t0/checkpoint_0/state"), "foreign");
  EXPECT_EQ(text_of("t0/replaced-1-checkpoint_1/state"), "in the way");
  EXPECT_EQ(text_of("../outside/state"), "outside");
}

TEST_F(RecorderTest, RepairsTheSchedulersFilesAndKeepsEarlierRuns) {
  write_file(directory / "all.txt", "earlier run\n");
  {
    Writer write(directory);
    write(
        {logged("all.txt", "one"), logged("a.txt", "one", "absent.txt"), logged("b.txt", "lost")});
    write({logged("all.txt", "two"), logged("b.txt", "two", "a.txt")});
  }
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(text_of("all.txt"), "earlier run\none\ntwo\n");
    EXPECT_EQ(text_of("b.txt"), "one\ntwo\n");
    write_file(directory / "all.txt", "earlier run\none\nt");
    write_file(directory / "b.txt", "lost\n");
    const Writer write(directory);
  }
}

TEST_F(RecorderTest, P28_WritesNothingOutsideTheExperiment) {
  Writer write(directory);
  Fact escaping = created(0);
  std::get<fact::Created>(escaping.what).trial.plan.directory = "../t0";
  EXPECT_THROW(write({escaping, started(0)}), StorageError);
  EXPECT_THROW(write({logged("../log", "x")}), StorageError);
  EXPECT_THROW(write({logged("log", "x", "../log")}), StorageError);
  EXPECT_EQ(count_facts(write.store), 0);
  EXPECT_EQ(std::distance(fs::directory_iterator(root), {}), 1);
}

}  // namespace
}  // namespace tunewright::testing
