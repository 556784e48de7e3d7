#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "driver/progress_table.h"
#include "engine/naming.h"

namespace tunewright {
namespace {

using ::testing::MatchesRegex;
using ::testing::StartsWith;

TEST(Naming, TagsShowTheVariedKeysSortedByPath) {
  const Map varied{{"opt/lr", 0.01}, {"act", "re lu"}};
  const TrialPlan plan =
      plan_trial({.trainable = "train", .run_id = 0xabcde}, 7, false, {varied, varied}, 0);
  EXPECT_EQ(plan.name, "train_abcde_00007");
  EXPECT_EQ(plan.tag, "7_act=re_lu,lr=0.0100");
  EXPECT_THAT(plan.directory, StartsWith("train_abcde_00007_7_act=re_lu,lr=0.0100_19"));
}

TEST(Naming, AdaptiveIdsNeverRepeat) {
  std::set<std::string> ids;
  for (TrialId number = 0; number < 10'000; ++number) {
    ids.insert(trial_id({.run_id = 5}, number, true));
  }
  EXPECT_EQ(ids.size(), 10'000);
  EXPECT_THAT(*ids.begin(), MatchesRegex("[0-9a-f]{8}"));
}

TEST(Naming, P28_DirectoriesAreShortAndPortableAndKeepTheId) {
  const Map config{{"env", "../" + std::string(300, '/')}, {"b", "x*?\n\xc3\xa9"}};
  const TrialPlan plan = plan_trial({.longest_directory = 9999}, 3, false, {config, config}, 0);
  EXPECT_THAT(plan.directory, MatchesRegex("trial_[A-Za-z0-9_.,=-]*00000_00003[A-Za-z0-9_.,=-]*"));
  EXPECT_LE(plan.directory.size(), 200);
}

TEST(ProgressTable, AlignsColumns) {
  const std::vector<ProgressRow> rows = {
      {"a", "RUNNING", {{"act", "relu"}}, {{"loss", 0.25}}, {}, 12, 75, TrialOutcome::kRunning},
      {"b", "ERROR", {{"act", "t\xc3\xa4nh"}}, {}, {}, 3, 0.5, TrialOutcome::kFailed}};
  EXPECT_EQ(format_table(rows, 80),
            "Trial  status   act   iter    time  loss\n"
            "a      RUNNING  relu    12  1m 15s  0.25\n"
            "b      ERROR    t\xc3\xa4nh     3    0.5s\n");
  EXPECT_THAT(format_table(rows, 35), StartsWith("Trial  status   act   iter  loss\n"));
}

TEST(ProgressTable, NoWidthKeepsAColumnInPlaceOfAMoreImportantOne) {
  const std::vector<ProgressRow> rows = {{.name = "a",
                                          .status = "TERMINATED",
                                          .parameters = {{"a_long_parameter", 1}},
                                          .objectives = {{"loss", 0.25}},
                                          .metrics = {{"wall_s", 2}},
                                          .outcome = TrialOutcome::kStoppedEarly}};
  std::set<std::size_t> counts;
  for (std::size_t width = 20; width < 90; ++width) {
    const std::string table = format_table(rows, width);
    EXPECT_LE(table.find('\n'), width);
    std::vector<bool> is_shown;
    for (const char* heading : {"loss", "outcome", "a_long_parameter", "iter", "wall_s", "time"}) {
      is_shown.push_back(table.find(heading) != std::string::npos);
    }
    EXPECT_TRUE(std::is_sorted(is_shown.rbegin(), is_shown.rend())) << table;
    counts.insert(std::ranges::count(is_shown, true));
  }
  EXPECT_EQ(counts.size(), 7);
}

TEST(ProgressTable, ParametersKeepTheDigitsThatWereTyped) {
  const Map values{{"beta", 0.999999}, {"drawn", 1.0 / 3}};
  EXPECT_EQ(format_parameters(values), "beta=0.999999, drawn=0.33333");
  EXPECT_EQ(format_metrics(values), "beta=1, drawn=0.33333");
}

TEST(ProgressTable, UsersTextCannotSteerTheTerminal) {
  EXPECT_EQ(printable("a\x1b[2Jb\x1b[31;1mc\rd\xff\xc2\x9b"), "abc d??");
  EXPECT_EQ(cut_to_width("\xc3\xa4\xc3\xa4\xc3\xa4\xc3\xa4\xc3\xa4\xc3\xa4", 5),
            "\xc3\xa4\xc3\xa4...");
}

}  // namespace
}  // namespace tunewright
