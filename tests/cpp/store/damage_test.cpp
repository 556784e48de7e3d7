#include <map>
#include <random>

#include "base/json.h"
#include "base/values.h"
#include "model/record_codec.h"
#include "model/trial_id.h"
#include "store/check.h"
#include "store/journal_fixture.h"
#include "store/journal_reader.h"
#include "store/layout.h"
#include "store/object_files.h"
#include "store/recorder.h"
#include "store/salvage.h"
#include "store/side_files.h"

namespace tunewright::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Files = std::map<fs::path, std::string>;

constexpr TrialId kTrials = 4;
constexpr std::int64_t kSteps = 3;
constexpr std::int64_t kRunId = 77;

// The last trial is left running. Its first result is too long for one page.
void record_trial(Recorder& recorder, const fs::path& directory, TrialId number) {
  const std::string id = make_trial_id(kRunId, number, false);
  Fact creation = created(number, {{"x", number}});
  std::get<fact::Created>(creation.what).trial.plan.id = id;
  recorder.record(Facts{creation, started(number)});
  const bool is_last = number == kTrials - 1;
  for (std::int64_t step = 1; step <= kSteps; ++step) {
    const std::string staged = "t" + std::to_string(number) + "/.staging-0";
    write_file(directory / staged / "weights", "weights of " + id);
    const Map result{{"loss", 1.0 / static_cast<double>(step + number)},
                     {"text", std::string(is_last && step == 1 ? 5000 : 1, 'x')},
                     {"training_iteration", step},
                     {"trial_id", id}};
    recorder.record(Facts{reported(number, step, result), saved(number, step - 1, step, staged)});
  }
  if (!is_last) {
    recorder.record(Facts{ended(number)});
  }
  recorder.flush();
}

// All files but the lock, which a refused driver takes and releases, and SQLite's shared memory.
Files files_in(const fs::path& directory) {
  Files files;
  for (const auto& entry : fs::recursive_directory_iterator(directory)) {
    const std::string name = entry.path().filename();
    if (entry.is_regular_file() && name != "lock" && name != "store.db-shm") {
      files[entry.path()] = content_of(entry);
    }
  }
  return files;
}

// By trial, its config and results.
std::vector<std::string> results_in(const fs::path& directory) {
  JournalReader reader(layout::store_file(directory));
  reader.require_complete();
  std::vector<std::string> texts;
  reader.read([&](const Journal& journal) {
    for_each_trial(journal, [&](const TrackedTrial& tracked) {
      std::string& text = texts.emplace_back(to_json(tracked.trial.plan.config));
      journal.visit_trial(tracked.last, [&](Sequence, const Fact& fact) {
        if (const auto* report = std::get_if<fact::Reported>(&fact.what)) {
          text += to_json(*report->result) + std::to_string(report->position);
        }
      });
    });
  });
  return texts;
}

// All that readers and a resume take from the private folder.
std::vector<std::string> data_in(const fs::path& directory) {
  std::vector<std::string> data = results_in(directory);
  JournalReader(layout::store_file(directory)).read([&](const Journal& journal) {
    data.push_back(to_json(journal.definition()));
    data.push_back(payload_of(*journal.definition()["object"].as_opaque()));
    data.push_back(to_json(journal.snapshot().policies));
    data.push_back(std::to_string(journal.checkpoints({}).size()));
    for_each_trial(journal, [&](const TrackedTrial& tracked) {
      data.push_back(to_json(to_map(tracked.trial)));
    });
  });
  data.push_back(
      read_side_file(layout::store_file(directory), layout::kPythonSettingsName).value());
  return data;
}

class DamageTest : public ScratchTest {
 protected:
  // Half of the trials are in the file, and half only in the log of a killed driver.
  void make_killed_experiment() {
    run_until_killed([&] {
      write_side_file(file, layout::kPythonSettingsName, "pickled settings");
      for (TrialId first = 0; first < kTrials; first += kTrials / 2) {
        drive(first, first + (kTrials / 2), [&] { first == 0 ? void() : die(); });
      }
    });
  }

  void drive(TrialId first, TrialId end, const std::function<void()>& before_closing) {
    Store store(directory);
    store.set_definition({{"run_id", kRunId},
                          {"trainable", "train"},
                          {"resources", Value()},
                          {"object", make_opaque("big", std::string(3000, 'o'))}});
    store.save_snapshot("policies");
    const auto storage = local_checkpoint_storage(directory);
    Recorder recorder(store, *storage, {.tensorboard = false});
    for (TrialId number = first; number < end; ++number) {
      record_trial(recorder, directory, number);
    }
    before_closing();
  }

  [[nodiscard]] std::vector<std::string> problems(const fs::path& place) const {
    return check_experiment(place, CheckScope::kWithTrialFiles).problems;
  }

  // Gives the directory, which passes the check and can be resumed.
  fs::path salvaged() {
    fs::path target = root / "salvaged";
    fs::remove_all(target);
    salvage_experiment(directory, target);
    // An object has no second copy.
    EXPECT_THAT(problems(target), ::testing::Each(::testing::ContainsRegex("objects/.* missing")));
    EXPECT_THAT(Store(target).warnings(), IsEmpty());
    return target;
  }

  [[nodiscard]] std::string error_of_resume() const {
    return storage_error_of([&] { const Store store(directory); });
  }
};

TEST_F(DamageTest, AThousandFlipsAndTruncationsGiveTheRightDataOrAnError) {
  make_killed_experiment();
  const Files pristine = files_in(directory);
  const std::vector<std::string> data = data_in(directory);
  const std::vector<std::string> results = results_in(directory);
  std::vector<fs::path> others;
  for (const auto& [path, bytes] : pristine) {
    if (path.native().find(layout::kPrivateFolder) != std::string::npos &&
        !path.native().starts_with(file.native())) {
      others.push_back(path);
    }
  }
  ASSERT_EQ(others.size(), 4);  // the mark, the definition, the settings and the object

  std::mt19937 random(1);
  int errors = 0;
  for (int round = 0; round < 1000 && !HasFailure(); ++round) {
    const fs::path victim = round % 5 < 2   ? file
                            : round % 5 < 4 ? layout::log_of(file)
                                            : others[random() % others.size()];
    std::string bytes = pristine.at(victim);
    const std::size_t at = random() % bytes.size();
    const bool truncates = random() % 4 == 0;
    truncates ? bytes.resize(at) : void(bytes[at] ^= static_cast<char>(1U << (random() % 8)));
    SCOPED_TRACE(victim.native() + (truncates ? " cut at " : " flipped at ") + std::to_string(at));
    write_file(victim, bytes);
    Files damaged = pristine;
    damaged[victim] = bytes;

    if (!storage_error_of([&] { EXPECT_TRUE(data_in(directory) == data); }).empty()) {
      ++errors;
      EXPECT_THAT(problems(directory), ::testing::Not(IsEmpty()));
      // The settings are Python's to read.
      EXPECT_TRUE(victim.filename() == layout::kPythonSettingsName || !error_of_resume().empty());
      if (errors % 8 == 0) {
        EXPECT_TRUE(results_in(salvaged()) == results);
      }
    }
    if (victim.filename() == layout::kPythonSettingsName) {
      for (const auto& [path, original] : pristine) {
        write_file(path, original);
      }
    } else {
      EXPECT_TRUE(files_in(directory) == damaged);
      write_file(victim, pristine.at(victim));
    }
  }
  EXPECT_GT(errors, 400);  // the rest hit spare copies, or pages that the log replaces
  RecordProperty("errors", errors);
}

TEST_F(DamageTest, ALostLogIsNoticedByTheMarkOrElseByTheTrialsFiles) {
  make_killed_experiment();
  const std::vector<std::string> results = results_in(directory);
  fs::remove(layout::log_of(file));
  EXPECT_THAT(error_of_resume(), HasSubstr("facts that were committed"));
  fs::remove(file.parent_path() / layout::kCommitMarkName);
  EXPECT_THAT(error_of_resume(), HasSubstr("is behind its trials' files"));
  EXPECT_TRUE(results_in(salvaged()) == results);
}

TEST_F(DamageTest, AnEmptiedStoreIsRebuiltFromTheTrialsFiles) {
  drive(0, kTrials, [] {});
  const std::vector<std::string> results = results_in(directory);
  fs::resize_file(file, 0);
  EXPECT_TRUE(results_in(salvaged()) == results);
}

TEST_F(DamageTest, WithoutLogFilesAFlipCostsOnlyItsOwnRow) {
  drive(0, kTrials, [] {});
  std::vector<std::string> results = results_in(directory);
  for (TrialId number = 0; number < kTrials; ++number) {
    fs::remove(directory / ("t" + std::to_string(number)) / "result.json");
  }
  std::string bytes = content_of(file);
  bytes[bytes.rfind(std::string(100, 'x'))] ^= 1;
  write_file(file, bytes);
  std::vector<std::string> left = results_in(salvaged());
  EXPECT_LT(left.back().size(), results.back().size() - 5000);
  EXPECT_THAT(left.back(), HasSubstr(R"("training_iteration": 2)"));
  left.back() = results.back();
  EXPECT_EQ(left, results);
}

TEST_F(DamageTest, ASalvagedTrialGoesOnFromItsLatestIntactCheckpoint) {
  make_killed_experiment();
  const TrialId running = kTrials - 1;
  write_file(directory / checkpoint_path(running, 2) / "weights", "weights of 0004d_00000");
  EXPECT_THAT(problems(directory), Contains(HasSubstr("weights fails its checksum")));
  EXPECT_EQ(Store(salvaged()).trial(running).state.resume->path, checkpoint_path(running, 1));
  EXPECT_THAT(Store(directory).warnings(), Contains(HasSubstr("is damaged or was edited")));
}

TEST_F(DamageTest, ADamagedResultFileIsWrittenAgainBySalvage) {
  drive(0, kTrials, [] {});
  const std::string good = content_of(directory / "t1/result.json");
  write_file(directory / "t1/result.json", std::string(good).replace(good.find("0.5"), 3, "0.7"));
  EXPECT_THAT(problems(directory), Contains(HasSubstr("t1/result.json differs")));
  EXPECT_EQ(content_of(salvaged() / "t1/result.json"), good);
}

TEST_F(DamageTest, ACopyOfARunningExperimentMayLackItsLastMoments) {
  const fs::path copy = root / "copy";
  Store store(directory);
  store.set_definition({{"run_id", kRunId}});
  const auto storage = local_checkpoint_storage(directory);
  Recorder recorder(store, *storage, {});
  record_trial(recorder, directory, 0);
  const std::string earlier_log = content_of(layout::log_of(file));
  record_trial(recorder, directory, 1);
  fs::copy(directory, copy, fs::copy_options::recursive);
  write_file(layout::log_of(layout::store_file(copy)), earlier_log);

  EXPECT_EQ(results_in(copy).size(), 1);
  EXPECT_THAT(Store(copy).warnings(), Contains(HasSubstr("lacks its last moments")));
  EXPECT_EQ(content_of(copy / "t1/replaced-1-result.json"),
            content_of(directory / "t1/result.json"));
}

TEST_F(DamageTest, SalvageKeepsEarlierRunsAndRefusesABadTarget) {
  drive(0, 1, [] {});
  Store::archive(directory);
  Store(directory).commit(Facts{created(0)});
  fs::resize_file(layout::archive_file(directory, 1), 5000);
  EXPECT_EQ(layout::stores_in(salvaged()).size(), 2);
  EXPECT_THROW(salvage_experiment(directory, root / "salvaged"), InvalidArgument);
  EXPECT_THROW(salvage_experiment(directory, directory / "inner"), InvalidArgument);
}

}  // namespace
}  // namespace tunewright::testing
