#include "schedule/pbt.h"

#include <set>

#include "base/json.h"
#include "schedule/bench.h"
#include "schedule/messages.h"
#include "schedule/policy_log.h"

namespace tunewright {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

Mutation::Function giving(const Value& value) {
  return [value] { return value; };
}

Pbt::Options usual() {
  return {{.scoring = {"training_iteration", "score", Mode::kMax}, .perturbation_interval = 10},
          {.mutations = {{"rate", giving(100.0)}, {"batch", giving(10)}, {"variant", List{{100}}}},
           .resample_probability = 0}};
}

Pbt::Options synchronous() {
  Pbt::Options options = usual();
  options.population.synch = true;
  return options;
}

Bench population(Pbt::Options options, int size = 5) {
  Bench bench(std::make_unique<Pbt>(std::move(options)));
  bench.carries_out_answers = false;
  for (int i = 0; i < size; ++i) {
    bench.add_running(1, {{"rate", 2.0}, {"depth", 3}, {"batch", 10}, {"variant", i}});
  }
  return bench;
}

void prime(Bench& bench, bool synch) {
  for (TrialId trial = 0; trial < 5; ++trial) {
    EXPECT_EQ(bench.report(trial, 10, 50.0 * static_cast<double>(trial)),
              synch ? kPause : kContinue);
  }
  bench.as<Pbt>().reset_stats();
}

Bench primed(const Pbt::Options& options = usual()) {
  Bench bench = population(options);
  prime(bench, options.population.synch);
  return bench;
}

std::vector<double> scores(Bench& bench) {
  std::vector<double> all;
  for (TrialId trial = 0; trial < std::ssize(bench.trials); ++trial) {
    all.push_back(bench.as<Pbt>().score(trial).value_or(kNaN));
  }
  return all;
}

std::int64_t checkpoints(Bench& bench) { return bench.as<Pbt>().stats().checkpoints; }
std::int64_t perturbations(Bench& bench) { return bench.as<Pbt>().stats().perturbations; }

const Map& exploited_config(Bench& bench) {
  EXPECT_EQ(bench.report(0, 20, -100), kContinue);
  EXPECT_THAT(bench[0].copied, Optional(AnyOf(3, 4)));
  return bench[0].config;
}

TEST(Pbt, PBT_1_RequiresTheTimeAndTheMetric) {
  Bench bench = primed();
  EXPECT_THROW(bench.report(0, {{"score", 4}}), Error);
  EXPECT_THROW(bench.report(0, {{"training_iteration", 20}}), Error);
}

TEST(Pbt, PBT_2_OtherwiseWarnsOnceOfEach) {
  Pbt::Options options = usual();
  options.population.require_attrs = false;
  Bench bench = primed(options);
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(bench.report(0, {{"score", 4}}), kContinue);
    EXPECT_EQ(bench.report(0, {{"training_iteration", 20}}), kContinue);
  }
  EXPECT_EQ(bench.all<effect::Warn>().size(), 2);
}

TEST(Pbt, PBT_3_CheckpointsTheBest) {
  Bench bench = primed();
  EXPECT_EQ(bench.report(0, 15, 200), kContinue);
  EXPECT_THAT(scores(bench), ElementsAre(0, 50, 100, 150, 200));
  EXPECT_EQ(checkpoints(bench), 0);
  EXPECT_EQ(bench.report(0, 20, 200), kContinue);
  EXPECT_THAT(scores(bench), ElementsAre(200, 50, 100, 150, 200));
  EXPECT_EQ(checkpoints(bench), 1);
  EXPECT_EQ(bench.report(1, 30, 201), kContinue);
  EXPECT_THAT(scores(bench), ElementsAre(200, 201, 100, 150, 200));
  EXPECT_EQ(checkpoints(bench), 2);
  EXPECT_EQ(bench.report(4, 30, 199), kContinue);
  EXPECT_EQ(checkpoints(bench), 2);
  EXPECT_EQ(perturbations(bench), 0);
  EXPECT_FALSE(bench[4].offers);
}

TEST(Pbt, PBT_4_SynchronousCheckpointsWaitForAll) {
  Bench bench = primed(synchronous());
  EXPECT_EQ(bench.report(0, 15, 200), kContinue);
  EXPECT_THAT(scores(bench), ElementsAre(0, 50, 100, 150, 200));
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(bench.report(i, 20, 200 + i), kPause);
  }
  EXPECT_THAT(scores(bench), ElementsAre(200, 201, 202, 203, 200));
  EXPECT_EQ(checkpoints(bench), 0);
  EXPECT_EQ(bench.report(4, 20, 204), kPause);
  EXPECT_EQ(checkpoints(bench), 2);
}

void run_pbt_5(Bench& bench) {
  EXPECT_EQ(bench.report(0, 15, -100), kContinue);
  EXPECT_EQ(perturbations(bench), 0);
  exploited_config(bench);
  EXPECT_EQ(perturbations(bench), 1);
  EXPECT_EQ(bench.report(2, 20, 40), kContinue);
  EXPECT_EQ(perturbations(bench), 2);
}

TEST(Pbt, PBT_5_PerturbsTheWorst) {
  Bench bench = primed();
  run_pbt_5(bench);
  EXPECT_THAT(scores(bench), ElementsAre(-100, 50, 40, 150, 200));
  EXPECT_THAT(
      bench[0].tag,
      testing::MatchesRegex(R"(0tag@perturbed\[batch=(8|12),rate=(2\.4|1\.6)000,variant=100\])"));
  EXPECT_THAT(bench[2].tag, HasSubstr("@perturbed"));
}

TEST(Pbt, PBT_6_SynchronousPerturbationsWaitForAll) {
  Bench bench = primed(synchronous());
  EXPECT_EQ(bench.report(4, 15, -100), kContinue);
  EXPECT_EQ(bench.report(4, 20, -100), kPause);
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(bench[4].tag, "4tag");
    EXPECT_EQ(bench.report(i, 20, -10 * i), kPause);
  }
  EXPECT_THAT(scores(bench), ElementsAre(0, -10, -20, -30, -100));
  EXPECT_THAT(bench[3].copied, Optional(AnyOf(0, 1)));
  EXPECT_THAT(bench[4].copied, Optional(AnyOf(0, 1)));
  EXPECT_EQ(perturbations(bench), 2);
}

TEST(Pbt, PBT_7_PerturbingKeepsTypes) {
  Bench bench = primed();
  const Map& config = exploited_config(bench);
  EXPECT_THAT(to_json(config["rate"]), AnyOf("2.4", "1.6"));
  EXPECT_THAT(to_json(config["batch"]), AnyOf("8", "12"));
  EXPECT_EQ(config["variant"].as_int(), 100);
  EXPECT_EQ(config["depth"].as_int(), 3);
}

Map resampled(const Mutation& last, const Map& extra = {}) {
  Pbt::Options options = usual();
  options.explorer.resample_probability = 1;
  options.explorer.mutations.back() = last;
  Bench bench = primed(options);
  for (const Entry& entry : extra) {
    bench[3].config.set(entry.key, entry.value);
    bench[4].config.set(entry.key, entry.value);
  }
  return exploited_config(bench);
}

const Map kResampled{{"rate", 100.0}, {"depth", 3}, {"batch", 10}, {"variant", 100}};

TEST(Pbt, PBT_8_Resampling) { EXPECT_TRUE(resampled({"variant", List{{100}}}) == kResampled); }

TEST(Pbt, PBT_9_ResamplingADomain) {
  EXPECT_TRUE(resampled({"variant", choice({100})}) == kResampled);
}

TEST(Pbt, PBT_10_RefusesSampleFrom) {
  Pbt::Options options = usual();
  options.explorer.mutations = {{"a", sample_from([](PartialConfig&) { return Space(1); })}};
  EXPECT_THROW(Pbt{options}, InvalidArgument);
}

// The values at `path` over 100 explorations, as JSON, sorted and joined by spaces.
std::string seen(const Map& config, Explorer::Options options, std::string_view path = "v") {
  const Explorer explorer(std::move(options));
  Rng rng(5, 0);
  std::set<std::string> values;
  for (int i = 0; i < 100; ++i) {
    values.insert(to_json(explorer.explore(config, rng)[path]));
  }
  std::string text;
  for (const std::string& value : values) {
    text += (text.empty() ? "" : " ") + value;
  }
  return text;
}

template <typename Rule>
std::string seen_from(const Value& old, const Rule& rule, double probability = 0,
                      bool clamp = false) {
  return seen({{"v", old}},
              {.mutations = {{"v", rule}}, .resample_probability = probability, .clamp = clamp});
}

TEST(Explorer, PBT_11_ValuesSeen) {
  const List list{{3, 4, 8, 10}};
  const Mutation::Function either = [n = 0]() mutable { return Value(++n % 2 == 0 ? 10 : 100); };
  EXPECT_EQ(seen_from(4, list), "3 8");
  EXPECT_EQ(seen_from(3, list), "3 4");
  EXPECT_EQ(seen_from(10, list), "10 8");
  EXPECT_EQ(seen_from(7, list), "10 3 4 8");
  EXPECT_EQ(seen_from(4, list, 1), "10 3 4 8");
  EXPECT_EQ(seen_from(100, either), "120 80");
  EXPECT_EQ(seen_from(100.0, either), "120.0 80.0");
  EXPECT_EQ(seen_from(100.0, either, 1), "10 100");

  const Map config{{"a", Map{{"b", 4}}}, {"1", Map{{"2", Map{{"3", 100}}}}}};
  Explorer::Options nested{.mutations = {{"a", Mutations{{"b", list}}},
                                         {"1", Mutations{{"2", Mutations{{"3", either}}}}}},
                           .resample_probability = 0};
  EXPECT_EQ(seen(config, nested, "a/b"), "3 8");
  EXPECT_EQ(seen(config, nested, "1/2/3"), "120 80");
  int calls = 0;
  nested.custom_explore_fn = [&](const Map& explored) { return ++calls, explored; };
  EXPECT_EQ(seen(config, nested, "a/b"), "3 8");
  EXPECT_EQ(calls, 100);
}

TEST(Explorer, BooleansAndTextAreDrawnAfresh) {
  EXPECT_EQ(seen_from(true, choice({true, false})), "false true");
  EXPECT_EQ(seen_from("a", choice({"a", "b"})), R"("a" "b")");
}

TEST(Explorer, ANumericDomainDecidesTheType) {
  EXPECT_EQ(seen_from(1, uniform(0, 1)), "0.8 1.2");
  EXPECT_EQ(seen_from(7.0, randint(0, 9)), "6 8");
}

TEST(Explorer, P43_ClampKeepsValuesInsideTheirDomain) {
  EXPECT_EQ(seen_from(0.9, quniform(0, 0.9, 0.1), 0, true), "0.7 0.9");
  EXPECT_EQ(seen_from(10, randint(9, 12), 0, true), "11 9");
  EXPECT_EQ(seen_from(10, choice({7, 10, 64}), 0, true), "10 7");
}

TEST(Pbt, PBT_12_NestedMutations) {
  const Map config =
      resampled({"nest", Mutations{{"decay", giving(101.0)}}}, {{"nest", Map{{"decay", 3.0}}}});
  EXPECT_EQ(to_json(config["nest/decay"]), "101.0");
  EXPECT_EQ(to_json(config["rate"]), "100.0");
  EXPECT_EQ(to_json(config["batch"]), "10");
  EXPECT_EQ(to_json(config["depth"]), "3");
}

TEST(Pbt, PBT_13_YieldsToAWaitingTrial) {
  Bench bench = primed();
  bench[0].status = Status::kPending;
  EXPECT_EQ(bench.report(1, 20, 1000), kPause);
  EXPECT_THAT(scores(bench), ElementsAre(0, 1000, 100, 150, 200));
  EXPECT_EQ(bench.choose(), 0);
}

void report_spread_out(Bench& bench) {
  int trial = 0;
  for (const int time : {800, 700, 600, 500, 700}) {
    bench.report(trial, time, 1000 + trial);
    ++trial;
  }
}

TEST(Pbt, PBT_14_ChoosesTheLeastProgress) {
  Bench bench = primed();
  report_spread_out(bench);
  EXPECT_EQ(bench.choose(), std::nullopt);
  for (Bench::Trial& trial : bench.trials) {
    trial.status = Status::kPending;
  }
  EXPECT_EQ(bench.choose(), 3);
}

TEST(Pbt, ACopyThatUndoesItsIntervalLetsTheDonorGoFirst) {
  Bench bench = population({usual().population, {.mutations = {{"variant", List{{100}}}}}}, 2);
  const auto choice_after_a_copy_at = [&](double time) {
    bench[0].status = Status::kRunning;
    bench[1].status = Status::kPaused;
    EXPECT_EQ(bench.report(0, time, 0), kPause);
    EXPECT_EQ(std::exchange(bench[0].copied, std::nullopt), 1);
    bench[0].status = Status::kPaused;
    bench.reload();
    return bench.choose();
  };
  bench.report(0, 10, 0);
  bench.report(1, 20, 1);
  EXPECT_EQ(choice_after_a_copy_at(20), 0);  // from 10 to 20
  EXPECT_EQ(choice_after_a_copy_at(30), 1);  // from 20 back to 20
}

TEST(Pbt, PBT_15_SynchronousChoice) {
  Bench bench = primed(synchronous());
  bench.carries_out_answers = true;
  report_spread_out(bench);
  EXPECT_THAT(bench.choose(), Optional(AnyOf(0, 1, 3)));
}

TEST(Pbt, PBT_16_AnExploitTakesTheDonorsMark) {
  Bench bench = primed();
  bench.report(0, 10000, 1005);
  bench.report(1, 10000, 1004);
  bench.report(2, 600, 1003);
  EXPECT_EQ(perturbations(bench), 0);
  bench.report(3, 500, 1002);
  EXPECT_EQ(perturbations(bench), 1);
  bench.report(3, 600, 100);
  EXPECT_EQ(perturbations(bench), 1);
  bench.report(3, 11000, 100);
  EXPECT_EQ(perturbations(bench), 2);
}

Bench with_stored_iterations(const Pbt::Options& options) {
  Bench bench = population(options);
  bench.stores_results = false;
  for (TrialId trial = 0; trial < 5; ++trial) {
    bench[trial].last_result = {{"training_iteration", trial}};
  }
  prime(bench, options.population.synch);
  return bench;
}

void expect_logs(const Bench& bench, std::int64_t second_exploiter) {
  std::set<std::string> files;
  for (const effect::Log& log : bench.all<effect::Log>()) {
    files.insert(log.file);
    EXPECT_EQ(parse_json(log.line).as_list().items.size(), 6);
    const Exploit line = parse_policy(log.line, log.file).at(0);
    EXPECT_THAT(line.trial_iteration, AnyOf(0, second_exploiter));
    EXPECT_THAT(line.donor_iteration, AnyOf(3, 4));
    EXPECT_EQ(line.trial_tag, std::to_string(line.trial_iteration) + "tag");
    EXPECT_EQ(line.donor_tag, std::to_string(line.donor_iteration) + "tag");
    EXPECT_THAT(log.copy_from,
                AnyOf("", "pbt_policy_" + std::to_string(line.donor_iteration) + ".txt"));
    for (const Map& config : {line.donor_config, line.new_config}) {
      EXPECT_EQ(config["depth"].as_int(), 3);
      EXPECT_THAT(config["batch"].as_int(), AnyOf(8, 10, 12));
      EXPECT_THAT(to_json(config["rate"]), AnyOf("1.6", "2.0", "2.4"));
      EXPECT_THAT(config["variant"].as_int(), AnyOf(3, 4, 100));
    }
  }
  EXPECT_THAT(files, ElementsAre("pbt_global.txt", "pbt_policy_0.txt",
                                 "pbt_policy_" + std::to_string(second_exploiter) + ".txt"));
}

TEST(Pbt, PBT_17_Logs) {
  Bench bench = with_stored_iterations(usual());
  run_pbt_5(bench);
  expect_logs(bench, 2);
}

TEST(Pbt, PBT_18_SynchronousLogs) { expect_logs(with_stored_iterations(synchronous()), 1); }

TEST(Pbt, PBT_21_TheHookComesLast) {
  Pbt::Options options = usual();
  options.explorer.custom_explore_fn = [](Map config) {
    config.set("variant", 42);
    config.set("rate", 43);
    return config;
  };
  Bench bench = primed(options);
  const Map& config = exploited_config(bench);
  EXPECT_EQ(config["variant"].as_int(), 42);
  EXPECT_EQ(config["rate"].as_int(), 43);
}

TEST(Pbt, PBT_22_EmptyStoredResultsLogZero) {
  Pbt::Options options = usual();
  options.population.perturbation_interval = 1;
  Bench bench = population(options);
  bench.stores_results = false;
  bench.report(0, 1, 10);
  EXPECT_EQ(bench.report(2, 1, 200), kContinue);
  EXPECT_EQ(checkpoints(bench), 1);
  bench.report(1, 1, 5);
  EXPECT_EQ(bench[1].copied, 2);
  EXPECT_THAT(bench.all<effect::Log>().at(0).line,
              testing::StartsWith(R"(["1tag", "2tag", 0, 0, {)"));
}

TEST(Pbt, NAN_4_OddValuesAndNoMutations) {
  for (const double interval : {60, 1}) {
    Bench bench("pbt", {{"perturbation_interval", interval}});
    bench.add_running(3);
    EXPECT_NO_THROW(report_odd_values(bench));
    EXPECT_NO_THROW(end_with_odd_values(bench));
  }
}

TEST(Pbt, LogsTheOffersIterationWhereTheDonorHasTrainedOn) {
  Bench bench = primed();
  bench.report(3, 15, 0);
  bench.report(4, 15, 0);
  exploited_config(bench);
  const Exploit line = parse_policy(bench.all<effect::Log>().at(0).line, "").at(0);
  EXPECT_EQ(line.donor_iteration, 15);
  EXPECT_EQ(line.offer_iteration, 10);
}

TEST(Pbt, FillsMissingKeysOnAdd) {
  Pbt::Options options = usual();
  options.explorer.mutations.push_back({"nest", Mutations{{"decay", giving(1.5)}}});
  Bench bench(std::make_unique<Pbt>(options));
  bench.add({{"rate", 2.0}});
  EXPECT_EQ(to_json(bench[0].config),
            R"({"rate": 2.0, "batch": 10, "variant": 100, "nest": {"decay": 1.5}})");
  EXPECT_EQ(bench[0].tag, "0tag");
}

TEST(Pbt, AFractionOfZeroCheckpointsNobody) {
  Pbt::Options options = usual();
  options.population.quantile_fraction = 0;
  EXPECT_TRUE(primed(options).effects.empty());
}

TEST(Pbt, P36_NaNIsNeverADonor) {
  Bench bench = population(synchronous(), 4);
  for (TrialId trial = 0; trial < 4; ++trial) {
    bench.report(trial, 10, kNaN);
  }
  EXPECT_TRUE(bench.effects.empty());
  for (TrialId trial = 0; trial < 4; ++trial) {
    bench.report(trial, 20, trial == 1 ? -kInf : kNaN);
  }
  EXPECT_EQ(bench[0].copied, 1);
}

TEST(Pbt, P17_ATrialWithoutACheckpointIsNeverADonor) {
  Bench bench = population(usual());
  for (Bench::Trial& trial : bench.trials) {
    trial.can_save = false;
  }
  prime(bench, false);
  bench.report(0, 20, -100);
  EXPECT_EQ(perturbations(bench), 0);
  ASSERT_EQ(bench.effects.size(), 1);
  EXPECT_EQ(bench.all<effect::Warn>().at(0).message, kCheckpointsRequired);
}

TEST(Pbt, P3_NothingHappensBeforeTheBurnInAndTheBarrierCountsLiveMembers) {
  Pbt::Options options = synchronous();
  options.population.burn_in_period = 25;
  Bench bench = population(options, 4);
  bench.carries_out_answers = true;
  EXPECT_EQ(bench.report(0, 20, 1), kContinue);
  bench.complete(3, 3, 0);
  EXPECT_EQ(bench.report(0, 25, 1), kPause);
  EXPECT_EQ(bench.report(1, 25, 2), kPause);
  EXPECT_EQ(bench.choose(), std::nullopt);
  bench.fail(2);
  EXPECT_EQ(bench[0].copied, 1);
  EXPECT_EQ(bench.choose(), 0);
  EXPECT_EQ(bench.report(0, 34, 1), kContinue);
}

TEST(Pbt, TheSyncPointPassesMembersThatAllOvershotIt) {
  for (const double time : {30.0, 1e300, kInf}) {
    Bench bench = population(synchronous(), 2);
    bench.carries_out_answers = true;
    bench.report(0, time, 1);
    bench.report(1, time, 2);
    EXPECT_EQ(bench.choose(), 0);
  }
}

TEST(Pbt, AnEndedDonorWithdrawsItsOffer) {
  Bench bench = primed();
  bench.complete(4, 11, 0);
  EXPECT_FALSE(bench[4].offers);
  bench.report(0, 20, -100);
  EXPECT_EQ(bench[0].copied, 3);
}

}  // namespace
}  // namespace tunewright
