#include "schedule/hyperband.h"

#include "schedule/bench.h"

namespace tunewright {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;
using testing::Pair;

Bench running(int trials, const Map& options = {}, std::string_view name = "hyperband") {
  Bench bench(name, options);
  bench.add_running(trials);
  return bench;
}

std::vector<TrialId> members(Bench& bench, std::int64_t number) {
  std::vector<TrialId> trials;
  for (const Bracket::Member& member : bench.as<HyperBand>().brackets().at(number).members()) {
    trials.push_back(member.trial);
  }
  return trials;
}

// The capacity and milestone of each bracket, once the second band has opened.
std::vector<std::pair<std::int64_t, double>> first_band(const Map& options) {
  Bench bench("hyperband", options);
  const HyperBand& scheduler = bench.as<HyperBand>();
  while (scheduler.num_opened() == 0 || scheduler.band_of(scheduler.num_opened() - 1) == 0) {
    bench.add();
  }
  std::vector<std::pair<std::int64_t, double>> shapes;
  for (const auto& [number, bracket] : scheduler.brackets()) {
    shapes.emplace_back(bracket.capacity(), bracket.milestone());
  }
  shapes.pop_back();
  return shapes;
}

// The members report 0, 1, 2, ... times `sign`. All but the last must be paused.
Decision report_rising(Bench& bench, std::int64_t bracket, double time, double sign = 1) {
  Decision last = kPause;
  double value = 0;
  for (const TrialId trial : members(bench, bracket)) {
    EXPECT_EQ(last, kPause);
    last = bench.report(trial, time, sign * value++);
  }
  return last;
}

TEST(HyperBand, HB_1_Shape) {
  EXPECT_THAT(first_band({}),
              ElementsAre(Pair(5, 81), Pair(8, 27), Pair(15, 9), Pair(34, 3), Pair(81, 1)));
  EXPECT_THAT(first_band({{"max_t", 1000}, {"reduction_factor", 10}}),
              ElementsAre(Pair(4, 1000), Pair(20, 100), Pair(134, 10), Pair(1000, 1)));
}

TEST(HyperBand, HB_2_SmallestBand) { EXPECT_EQ(first_band({{"max_t", 1}}).size(), 1); }

TEST(HyperBand, HB_3_SuccessiveHalving) {
  Bench bench = running(143);
  for (const auto& [time, left] : {std::pair(1, 27), {3, 9}, {9, 3}, {27, 1}}) {
    EXPECT_EQ(report_rising(bench, 4, time), kContinue);
    EXPECT_EQ(members(bench, 4).size(), left);
  }
  EXPECT_THAT(members(bench, 4), ElementsAre(142));
  EXPECT_EQ(bench.as<HyperBand>().num_stopped(), 80);
}

TEST(HyperBand, HB_4_TheLastToReportCanLose) {
  Bench bench = running(13);
  for (TrialId trial = 12; trial > 5; --trial) {
    EXPECT_EQ(bench.report(trial, 27, static_cast<double>(trial - 5)), kPause);
  }
  EXPECT_EQ(bench.report(5, 27, 0), kStop);
}

TEST(HyperBand, HB_5_TheLastStageStopsEveryone) {
  Bench bench = running(5);
  EXPECT_EQ(report_rising(bench, 0, 81), kStop);
  EXPECT_EQ(bench.count(Status::kTerminated), 5);
  EXPECT_TRUE(bench.as<HyperBand>().brackets().empty());
}

TEST(HyperBand, HB_6_AFailedMemberIsNotAwaited) {
  Bench bench = running(8);
  bench.fail(7);
  EXPECT_EQ(bench.report(5, 27, 10), kPause);
  EXPECT_EQ(bench.report(6, 27, 10), kContinue);
}

Bench waiting_for_the_eighth() {
  Bench bench = running(13);
  for (TrialId trial = 5; trial < 12; ++trial) {
    EXPECT_EQ(bench.report(trial, 27, 10), kPause);
  }
  return bench;
}

TEST(HyperBand, HB_7_AFailureCanCauseTheCut) {
  Bench bench = waiting_for_the_eighth();
  bench.fail(12);
  EXPECT_THAT(members(bench, 1), ElementsAre(9, 10, 11));
}

TEST(HyperBand, HB_8_AnEndedMemberIsNotAwaited) {
  Bench bench = running(8);
  bench.complete(7, 1, 12);
  EXPECT_EQ(bench.report(5, 27, 10), kPause);
  EXPECT_EQ(bench.report(6, 27, 10), kContinue);
}

TEST(HyperBand, HB_9_ACompletionCanCauseTheCut) {
  Bench bench = waiting_for_the_eighth();
  bench.complete(12, 100, 12);
  EXPECT_EQ(members(bench, 1).size(), 3);
}

TEST(HyperBand, HB_10_ALateJoinerRunsToTheCurrentMilestone) {
  Bench bench = running(6);
  EXPECT_EQ(bench.report(5, 27, 0), kContinue);
  bench.add_running(1);
  EXPECT_THAT(members(bench, 1), ElementsAre(5, 6));
  EXPECT_EQ(bench.report(6, 27, 12), kContinue);
  EXPECT_EQ(bench.report(6, 108, 12), kPause);
}

void expect_brackets_on_other_keys(const char* metric, const char* mode, double sign) {
  Bench bench = running(143, {{"time_attr", "time_total_s"}, {"metric", metric}, {"mode", mode}});
  EXPECT_EQ(report_rising(bench, 4, 1, sign), kContinue);
  EXPECT_EQ(members(bench, 4).size(), 27);
}

TEST(HyperBand, HB_11_OtherKeys) { expect_brackets_on_other_keys("neg_mean_loss", "max", 1); }
TEST(HyperBand, HB_12_Minimising) { expect_brackets_on_other_keys("mean_loss", "min", -1); }

TEST(HyperBand, HB_13_AThinBracketLosesNobody) {
  Bench bench = running(81);
  for (TrialId trial = 62; trial < 80; ++trial) {
    bench.report(trial, 1, static_cast<double>(trial - 62));
  }
  EXPECT_EQ(bench.report(80, 4, 17), kPause);
  EXPECT_EQ(members(bench, 4).size(), 19);
}

TEST(HyperBand, HB_14_Removal) {
  Bench bench = running(1);
  for (int i = 0; i < 3; ++i) {
    bench.add();
  }
  bench.report(0, 1, 5);
  EXPECT_EQ(bench.status(0), Status::kRunning);
  EXPECT_EQ(bench.status(1), Status::kPending);
  const auto expect_removal = [&](TrialId trial) {
    EXPECT_THAT(members(bench, 0), Contains(trial));
    bench.remove(trial);
    EXPECT_THAT(members(bench, 0), Not(Contains(trial)));
  };
  expect_removal(1);
  bench.add();
  expect_removal(bench.add());
}

TEST(HyperBand, HB_15_ATypeWithoutAMilestoneIsSkipped) {
  EXPECT_THAT(first_band({{"max_t", 20}}), ElementsAre(Pair(4, 20), Pair(6, 6), Pair(12, 2)));
  Bench bench("hyperband", {{"max_t", 20}});
  for (int i = 0; i < 100; ++i) {
    bench.add();
  }
  EXPECT_EQ(bench.choose(), 0);
}

TEST(HyperBand, NAN_2_OddValues) {
  Bench bench = running(3);
  EXPECT_NO_THROW(report_odd_values(bench));
  EXPECT_NO_THROW(end_with_odd_values(bench));
}

TEST(HyperBand, RoundingErrorsLoseNoBracket) {
  EXPECT_THAT(first_band({{"max_t", 729}}).back(), Pair(729, 1));
  EXPECT_THAT(first_band({{"max_t", 49}, {"reduction_factor", 7}}).back(), Pair(49, 1));
}

TEST(HyperBand, TheLastStageEndsWhenItsLastRunnerFails) {
  Bench bench = running(2);
  bench.report(0, 81, 0);
  bench.fail(1);
  EXPECT_EQ(bench.status(0), Status::kTerminated);
}

TEST(HyperBand, ALaterStageIsCutWhenItsLastRunnerEnds) {
  Bench bench = running(28);
  report_rising(bench, 2, 9);
  for (TrialId trial = 23; trial < 27; ++trial) {
    EXPECT_EQ(bench.report(trial, 27, static_cast<double>(trial)), kPause);
  }
  bench.complete(27, 20, 0);
  EXPECT_THAT(members(bench, 2), ElementsAre(25, 26));
  EXPECT_EQ(bench.choose(), 25);
}

TEST(HyperBand, SurvivorsThatOvershotAreCutAgain) {
  Bench bench = running(28);
  EXPECT_EQ(report_rising(bench, 2, 30), kContinue);
  EXPECT_THAT(members(bench, 2), ElementsAre(26, 27));
  EXPECT_EQ(bench.status(26), Status::kPending);
}

TEST(HyperBand, P36_NaNRanksBelowEveryNumber) {
  Bench bench = running(13);
  TrialId trial = 5;
  for (const double value : {5.0, kNaN, -kInf, kNaN, kNaN, kInf, kNaN, kNaN}) {
    bench.report(trial++, 27, value);
  }
  EXPECT_THAT(members(bench, 1), ElementsAre(5, 7, 10));
}

TEST(HyperBand, AnEmptiedBracketIsNotRefilled) {
  Bench bench = running(1);
  EXPECT_EQ(bench.report(0, 81, 0), kStop);
  bench.add();
  EXPECT_THAT(members(bench, 1), ElementsAre(1));
}

TEST(HyperBand, AMemberThatFinishesFreesNoSeat) {
  Bench bench = running(5);
  bench.has_more_trials = true;
  bench.complete(0, 81, 0);
  bench.add();
  EXPECT_THAT(members(bench, 1), ElementsAre(5));
}

TEST(HyperBand, ChoosesARetriedMemberAndSkipsOneThatCannotStart) {
  Bench bench = running(5);
  bench.add();
  bench[1].status = bench[3].status = Status::kPending;
  bench[1].can_start = false;
  EXPECT_EQ(bench.choose(), 3);
}

TEST(HyperBand, ReleasesAMemberThatSomeoneElsePaused) {
  Bench bench = running(1);
  bench[0].status = Status::kPaused;
  EXPECT_EQ(bench.choose(), 0);
}

TEST(HyperBand, AResultWithoutTheMetricIsIgnored) {
  Bench bench = running(1);
  EXPECT_EQ(bench.report(0, {{"training_iteration", 81}, {"score", nullptr}}), kContinue);
}

Bench bohb(int trials, const Map& options) { return running(trials, options, "hb_bohb"); }

TEST(Bohb, BOHB_1_OpensTheLargestBracketFirst) {
  Bench bench = bohb(3, {{"max_t", 3}});
  EXPECT_EQ(bench.as<HyperBand>().num_opened(), 1);
  bench.add();
  EXPECT_EQ(bench.as<HyperBand>().num_opened(), 2);
}

TEST(Bohb, BOHB_2_TellsTheSearcher) {
  Bench bench = bohb(3, {{"max_t", 3}});
  EXPECT_EQ(bench.report(0, 1, 1), kPause);
  EXPECT_EQ(bench.report(1, 1, 2), kPause);
  EXPECT_EQ(bench.report(2, 1, 0), kStop);
  EXPECT_EQ(bench.choose(), 1);
  EXPECT_THAT(bench.told_searcher(true), ElementsAre(0, 1));
  EXPECT_THAT(bench.told_searcher(false), ElementsAre(1));
  EXPECT_EQ(bench.budget(), 1);
}

TEST(Bohb, BOHB_3_Minimising) {
  Bench bench = bohb(3, {{"max_t", 3}, {"mode", "min"}});
  EXPECT_EQ(bench.report(0, 1, 1), kPause);
  EXPECT_EQ(bench.report(1, 1, 2), kPause);
  EXPECT_EQ(bench.report(2, 1, 0), kContinue);
  EXPECT_EQ(bench.told_searcher(true).size(), 2);
  EXPECT_EQ(bench.budget(), 1);
}

TEST(Bohb, BOHB_4_ChoosingAdvancesAPartFilledBracket) {
  Bench bench = bohb(3, {{"max_t", 10}, {"mode", "min"}});
  EXPECT_EQ(bench.report(0, 5, 1), kPause);
  EXPECT_EQ(bench.report(1, 1, 2), kPause);
  EXPECT_EQ(bench.report(2, 5, 3), kPause);
  EXPECT_EQ(bench.choose(), 1);
  EXPECT_EQ(bench.status(0), Status::kPaused);
  EXPECT_EQ(bench.status(1), Status::kPending);
  EXPECT_EQ(bench.status(2), Status::kPaused);
}

TEST(Bohb, ReleasesButDoesNotChooseATrialThatIsStillSaving) {
  Bench bench = bohb(1, {{"max_t", 9}});
  bench.report(0, 1, 1);
  bench[0].can_start = false;
  EXPECT_EQ(bench.choose(), std::nullopt);
  EXPECT_EQ(bench.status(0), Status::kPending);
}

TEST(Bohb, NAN_3_OddValues) {
  Bench bench("hb_bohb");
  bench.carries_out_answers = false;
  for (int i = 0; i < 3; ++i) {
    bench.add();
  }
  EXPECT_NO_THROW(report_odd_values(bench));
}

}  // namespace
}  // namespace tunewright
