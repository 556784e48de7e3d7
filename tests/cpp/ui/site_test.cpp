#include "ui/site.h"

#include <sys/stat.h>

#include <cmath>

#include "base/json.h"
#include "store/journal_fixture.h"
#include "ui/access.h"
#include "ui/recording.h"

namespace tunewright::testing {
namespace {

using ::testing::HasSubstr;
using ui::Site;

class SiteTest : public ScratchTest {
 protected:
  static std::string said(Site& site, std::string_view endpoint, std::string_view key,
                          ui::Query query = {}) {
    query.emplace("experiment", ".");
    return to_json(site.answer(endpoint, query)[key]);
  }
};

TEST_F(SiteTest, FollowsARunAndSendsOnlyTheRowsThatChanged) {
  std::optional<Store> store(directory);
  Site site(directory);
  EXPECT_THAT(said(site, "summary", "notices"), HasSubstr("no trials yet"));
  store->commit(whole_trial(0, {2}));
  EXPECT_EQ(said(site, "summary", "state"), "\"running\"");
  const std::string revision = said(site, "trials", "revision");

  store->commit(whole_trial(1, {NAN}));
  EXPECT_EQ(said(site, "summary", "trials"), "2");
  EXPECT_EQ(said(site, "trials", "rows", {{"after", revision}}),
            R"([[1, "id1", "completed", "", 0, 0.0, [1], ["NaN"]]])");
  store.reset();
  EXPECT_EQ(said(site, "summary", "state"), "\"interrupted\"");
}

TEST_F(SiteTest, TurnsToANewRunInTheSameDirectory) {
  Store(directory).commit(whole_trial(0, {2}));
  Site site(directory);
  EXPECT_EQ(said(site, "summary", "best/value"), "\"2\"");
  Store::archive(directory);
  Store(directory).commit(whole_trial(0, {7}));
  EXPECT_EQ(said(site, "summary", "best/value"), "\"7\"");
}

TEST_F(SiteTest, OnlyATrialThatMeetsTheConstraintsIsTheBest) {
  Store store(directory);
  store.set_definition({{"objectives", List{{Map{{"metric", "loss"}, {"mode", "min"}}}}},
                        {"source", Map{{"result_constraints", List{{"loss > 5"}}}}}});
  store.commit(whole_trial(0, {2}));
  Site site(directory);
  EXPECT_EQ(said(site, "summary", "best"), "null");
  EXPECT_THAT(said(site, "figure", "data", {{"view", "history"}}), HasSubstr(R"("y": [])"));
  store.commit(whole_trial(1, {7}));
  EXPECT_EQ(said(site, "summary", "best/value"), "\"7\"");
  Site folder(root);
  EXPECT_THAT(said(folder, "experiments", "experiments"), HasSubstr("loss 7"));
}

TEST_F(SiteTest, ADamagedExperimentSaysSoAndSparesItsNeighbours) {
  Store(root / "good").commit(whole_trial(0, {2, 1}));
  write_file(root / "bad/.tunewright/store.db", std::string(9000, 'x'));
  Site site(root);
  EXPECT_THAT(said(site, "summary", "notices", {{"experiment", "bad"}}),
              HasSubstr("cannot be read"));
  EXPECT_THAT(said(site, "experiments", "experiments"), HasSubstr("damaged"));
  const std::string recorded = to_json(parse_json(record_answers(site).answers));
  EXPECT_THAT(recorded, HasSubstr("cannot be read"));
  EXPECT_THAT(recorded, HasSubstr(R"(["trial", {"experiment": "good", "number": "0"})"));
}

TEST_F(SiteTest, NoIdLeadsOutOfTheFolder) {
  Store(root / "served/deep/run").commit(whole_trial(0, {1}));
  Store(root / "private").commit(whole_trial(0, {1}));
  fs::create_directory_symlink(root / "private", root / "served/link");
  fs::create_directory(root / "served/shell");
  fs::create_directory_symlink(root / "private/.tunewright", root / "served/shell/.tunewright");
  Site site(root / "served");
  EXPECT_THAT(site.catalog().ids(), ::testing::ElementsAre("deep/run"));
  for (const std::string& id :
       {std::string("../private"), (root / "private").native(), {"link"}, {"shell"}, {""}, {"."}}) {
    EXPECT_THROW(site.answer("trials", {{"experiment", id}}), InvalidArgument) << id;
  }
}

TEST_F(SiteTest, LogsAreTheEndsOfTheTrialsOwnFiles) {
  Store(directory).commit(Facts{created(0), created(1)});
  write_file(root / "private/output.log", "secret\n");
  write_file(directory / "t0/output.log",
             std::string(99'999, 'x') + "\n10%\r\x1b[1m100%\x1b[0m\r\n");
  fs::create_symlink(root / "private/output.log", directory / "t0/stdout");
  ASSERT_EQ(::mkfifo((directory / "t0/stderr").c_str(), 0600), 0);
  fs::create_directory_symlink(root / "private", directory / "t1");
  Site site(directory);
  EXPECT_EQ(said(site, "trial", "logs", {{"number", "0"}}),
            R"([{"name": "output.log", "text": "100%\n", "is_cut": true}])");
  EXPECT_EQ(said(site, "trial", "logs", {{"number", "1"}}), "[]");
  for (const char* number : {"2", "-1", "", "1x", "99999999999999999999"}) {
    EXPECT_THROW(said(site, "trial", "logs", {{"number", number}}), InvalidArgument) << number;
  }
}

TEST(Access, KnowsOnlyItsOwnNames) {
  const ui::Access open{.hosts = {"Lab.test"}};
  for (const char* host :
       {"localhost", "LOCALHOST:80", "127.0.0.1:8642", "[::1]:1", "lab.test:5"}) {
    EXPECT_TRUE(open.knows_host(host)) << host;
  }
  for (const char* host : {"", ":80", "other.test", "localhost.other.test",
                           "localhost:80@other.test", "127.0.0.1.other.test:80", "127.0.0.2"}) {
    EXPECT_FALSE(open.knows_host(host)) << host;
  }
  const ui::Access guarded{.token = "abc"};
  EXPECT_TRUE(guarded.knows_host("127.0.0.2:80"));
  EXPECT_FALSE(guarded.knows_host("other.test"));
}

TEST(Access, TakesOnlyTheWholeToken) {
  const ui::Access access{.token = "abc"};
  EXPECT_TRUE(access.is_token(ui::cookie_value("k1=x; other_k=y;k=abc; z", "k")));
  for (const char* offered : {"", "ab", "abd", "abcd"}) {
    EXPECT_FALSE(access.is_token(offered)) << offered;
  }
  EXPECT_EQ(ui::cookie_value("; ;k", "k"), "");
}

}  // namespace
}  // namespace tunewright::testing
