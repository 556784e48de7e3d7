#include "base/json.h"
#include "base/random.h"
#include "schedule/bench.h"
#include "tunewright/policies.h"

namespace tunewright {
namespace {

using testing::HasSubstr;

struct Case {
  const char* name;
  Map options;
};

std::vector<Case> scoring_schedulers() {
  const Value mutations = parse_json(R"({"a": [1, 2, 3],
      "b": {"c": {"$": "uniform", "lower": 0.0, "upper": 1.0}}})");
  return {
      {"async_hyperband", {{"max_t", 9}, {"brackets", 3}, {"reduction_factor", 2}}},
      {"median_stopping_rule", {{"grace_period", 2}, {"hard_stop", false}}},
      {"hyperband", {{"max_t", 9}}},
      {"hb_bohb", {{"max_t", 9}}},
      {"pbt", {{"perturbation_interval", 2}, {"hyperparam_mutations", mutations}}},
      {"pbt", {{"perturbation_interval", 2}, {"hyperparam_mutations", mutations}, {"synch", true}}},
      {"pb2",
       {{"perturbation_interval", 4}, {"hyperparam_bounds", parse_json(R"({"a": [0, 1]})")}}},
  };
}

// A run on three slots with one unstarted trial queued, in which trials fail, are retried, end
// early, jump in time and run again. Returns all that was decided.
std::string run_at_random(const Case& scheduler, std::uint64_t seed, bool reloads) {
  Bench bench(scheduler.name, scheduler.options);
  bench.sends_closing_calls = true;
  Rng rng(seed, 0);
  std::vector<double> times;
  std::string record;
  const auto act = [&](TrialId trial) {
    double& time = times[static_cast<std::size_t>(trial)];
    time += rng.chance(0.1) ? 7 : 1;
    const double value = rng.chance(0.05) ? kNaN : rng.normal();
    if (rng.chance(0.03)) {
      bench.fail(trial);
      if (rng.chance(0.5)) {
        time = 0;
        bench.add_again(trial);
      }
    } else if (rng.chance(0.03)) {
      bench[trial].status = Status::kPending;
    } else if (time > 12 || rng.chance(0.02)) {
      bench.complete(trial, time, value);
    } else {
      record += std::to_string(static_cast<int>(bench.report(trial, time, value)));
    }
    record += to_json(bench[trial].config);
  };
  for (bool is_queued = false;;) {
    if (!is_queued && times.size() < 20) {
      times.push_back(0);
      bench.add();
      is_queued = true;
    }
    if (const auto chosen = bench.count(Status::kRunning) < 3 ? bench.choose() : std::nullopt) {
      bench[*chosen].status = Status::kRunning;
      is_queued = is_queued && *chosen + 1 != std::ssize(times);
      record += "+" + std::to_string(*chosen);
    } else if (bench.count(Status::kRunning) == 0) {
      break;
    } else if (const auto trial = static_cast<TrialId>(rng.below(times.size()));
               bench.status(trial) == Status::kRunning) {
      act(trial);
      if (reloads) {
        bench.reload();
      }
    }
  }
  EXPECT_EQ(bench.count(Status::kTerminated) + bench.count(Status::kError), 20)
      << scheduler.name << " left trials waiting with seed " << seed;
  return record;
}

TEST(Schedulers, NoTrialWaitsForEver) {
  for (const Case& scheduler : scoring_schedulers()) {
    for (std::uint64_t seed = 0; seed < 25; ++seed) {
      run_at_random(scheduler, seed, false);
    }
  }
}

TEST(Schedulers, DecideTheSameWhenReloadedAfterEveryEvent) {
  for (const Case& scheduler : scoring_schedulers()) {
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      EXPECT_EQ(run_at_random(scheduler, seed, true), run_at_random(scheduler, seed, false));
    }
  }
}

TEST(Schedulers, RefuseAnotherVersionsOrAnotherSchedulersState) {
  for (const Case& scheduler : scoring_schedulers()) {
    Bench bench(scheduler.name, scheduler.options);
    bench.add_running(2);
    bench.report(0, 2, 1);
    const Value before = bench.scheduler->save();
    Value newer = before;
    newer.as_map().set("version", 999);
    EXPECT_FALSE(bench.scheduler->load(newer));
    EXPECT_FALSE(bench.scheduler->load(Value()));
    EXPECT_FALSE(bench.scheduler->load(Bench("asha", {{"max_t", 5}}).scheduler->save()));
    EXPECT_TRUE(bench.scheduler->save() == before);
  }
}

TEST(Schedulers, TakeTheExperimentsObjectiveUnlessItContradictsTheirOwn) {
  const auto prepared = [](const Map& options, const std::optional<Objective>& objective) {
    const auto scheduler = make_scheduler("ASHA", options);
    scheduler->prepare(objective, 0);
    return scheduler->describe()["metric"].as_string() + scheduler->describe()["mode"].as_string();
  };
  EXPECT_EQ(prepared({}, Objective{"a", Mode::kMin}), "amin");
  EXPECT_EQ(prepared({{"metric", "a"}}, Objective{"a", Mode::kMax}), "amax");
  EXPECT_EQ(prepared({{"mode", "max"}}, std::nullopt), "_metricmax");
  EXPECT_THROW(prepared({{"metric", "a"}}, std::nullopt), InvalidArgument);
  EXPECT_THROW(prepared({{"mode", "max"}}, Objective{"a", Mode::kMin}), InvalidArgument);
}

TEST(Schedulers, NameABadOption) {
  const std::vector<Case> cases{
      {"asha", {{"max_t", 0}}},
      {"asha", {{"max_t", kInf}}},
      {"asha", {{"grace_period", 101}}},
      {"asha", {{"reduction_factor", 1}}},
      {"asha", {{"reduction_factor", 1 + 1e-12}}},
      {"asha", {{"brackets", 0}}},
      {"asha", {{"mode", "best"}}},
      {"asha", {{"max_time", 3}}},
      {"hyperband", {{"max_t", 0.5}}},
      {"hb_bohb", {{"reduction_factor", kNaN}}},
      {"hb_bohb", {{"reduction_factor", 1 + 1e-12}}},
      {"medianstopping", {{"grace_period", -1}}},
      {"pbt", {{"perturbation_interval", 0}}},
      {"pbt", {{"quantile_fraction", 0.6}}},
      {"pbt", {{"resample_probability", 2}}},
      {"pbt", {{"perturbation_factors", List()}}},
      {"pbt", {{"hyperparam_mutations", Map{{"a", List()}}}}},
      {"pbt", {{"custom_explore_fn", true}}},
  };
  for (const auto& [name, options] : cases) {
    EXPECT_THAT(refusal(name, options), HasSubstr(options.begin()->key));
  }
  EXPECT_THAT(refusal("lifo", {}), HasSubstr("hyperband"));
}

TEST(Fifo, PrefersPendingTrialsAndSkipsThoseThatCannotStart) {
  Bench bench(make_scheduler("fifo"));
  bench.add_running(1);
  EXPECT_EQ(bench.report(0, 1, kNaN), kContinue);
  EXPECT_EQ(bench.choose(), std::nullopt);
  bench[0].status = Status::kPaused;
  bench.add();
  EXPECT_EQ(bench.choose(), 1);
  bench[1].can_start = false;
  EXPECT_EQ(bench.choose(), 0);
}

}  // namespace
}  // namespace tunewright
