#include "driver/checks/settings_monitor.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "base/json.h"
#include "driver/named_source.h"
#include "engine/simulation.h"
#include "search/sources.h"
#include "tunewright/policies.h"

namespace tunewright {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Trials report "loss" once a second. The JSON may set "trials", "steps", "max_concurrent",
// "repeat", "space", "points", and descriptions of a "searcher", "scheduler" and "stopper".
std::vector<std::string> warnings_of(std::string_view json, const Curve& curve = nullptr) {
  Map given = parse_json(R"({"trials": 20, "steps": 10, "repeat": 1, "points": [],
      "searcher": {"name": "random"}, "scheduler": {"name": "fifo"}, "stopper": {"name": "noop"},
      "space": {"x": {"$": "uniform", "lower": 0, "upper": 1}}})")
                  .as_map();
  const Map changes = parse_json(json).as_map();
  for (const Entry& entry : changes) {
    given.set(entry.key, entry.value);
  }
  SearchOptions search{.space = Space::from_description(given["space"]),
                       .searcher = given["searcher/name"].as_string(),
                       .searcher_options = given["searcher"].as_map()};
  search.searcher_options.erase("name");
  for (const Value& point : given["points"].as_list().items) {
    search.points_to_evaluate.push_back(point.as_map());
  }
  Settings settings{.saving = Saving::kOnRequest,
                    .objectives = {{"loss", Mode::kMin}},
                    .num_samples = given["trials"].as_int()};
  if (given.contains("max_concurrent")) {
    settings.max_concurrent = given["max_concurrent"].as_int();
  }
  const PolicySet policies{
      repeat_trials(make_source(search), given["repeat"].as_int()),
      make_scheduler(given["scheduler/name"].as_string(), given["scheduler"].as_map()),
      make_stopper(given["stopper"].as_map())};
  policies.stopper->prepare(settings.objectives);
  const Curve steady = [&](TrialId trial, const Map& /*config*/, std::int64_t iteration) {
    return iteration > given["steps"].as_int()
               ? SimulatedStep{SimulatedStep::Kind::kReturn}
               : SimulatedStep{.metrics = {{"loss", ((trial * 7) % 11) + iteration}}};
  };
  std::vector<std::string> warnings;
  RunOptions options =
      simulation(settings, policies, {.workers = 2, .curve = curve ? curve : steady});
  options.observers = {std::make_shared<SettingsMonitor>(
      SettingsMonitor::Options{.warn = [&](const std::string& text) { warnings.push_back(text); },
                               .objectives = settings.objectives,
                               .stopper = policies.stopper})};
  Run(std::move(options)).finish();
  return warnings;
}

TEST(SettingsMonitor, SettingsThatWorkDrawNoWarning) {
  for (
      const char* json : {
          "{}",
          R"({"scheduler": {"name": "asha", "brackets": 3, "max_t": 16}})",
          R"({"scheduler": {"name": "hyperband", "max_t": 9}, "trials": 6})",
          R"({"scheduler": {"name": "hb_bohb", "max_t": 9}, "searcher": {"name": "bohb"}})",
          R"({"scheduler": {"name": "median_stopping_rule", "grace_period": 3}})",
          R"({"scheduler": {"name": "pbt", "perturbation_interval": 3,
               "hyperparam_mutations": {"x": [0, 1], "new": [1, 2]}}})",
          R"({"stopper": {"name": "experiment_plateau", "metric": "loss"}})",
          R"({"stopper": {"name": "trial_plateau", "metric": "loss"}})",
          R"({"searcher": {"name": "tpe"}, "trials": 3})",
          R"({"space": {"k": {"$": "grid", "values": [1, 2]}}, "repeat": 3, "trials": 1})",
          R"j({"space": {"layers": [64, 64], "clip": {"min": 0, "max": 1, "norm": 2}, "a": "f(x)"}})j",
      }) {
    EXPECT_THAT(warnings_of(json), IsEmpty()) << json;
  }
}

TEST(SettingsMonitor, EachIneffectiveSettingDrawsOneWarning) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {R"({"scheduler": {"name": "asha", "time_attr": "epoch"}})", "time_attr 'epoch'"},
      {R"({"scheduler": {"name": "hyperband", "time_attr": "epoch"}})", "time_attr 'epoch'"},
      {R"({"scheduler": {"name": "asha", "grace_period": 10}})", "training_iteration >= 10"},
      {R"({"scheduler": {"name": "asha", "grace_period": 5, "max_t": 5}})", "equals max_t"},
      {R"({"scheduler": {"name": "asha", "brackets": 3, "max_t": 15}})", "brackets=3"},
      {R"({"scheduler": {"name": "asha"}, "steps": 1})", "grace_period"},
      {R"({"scheduler": {"name": "asha"}, "trials": 1})", "fewer than 2 trials"},
      {R"({"scheduler": {"name": "hyperband", "max_t": 9}, "trials": 5})", "fewer than 6 trials"},
      {R"({"scheduler": {"name": "hyperband"}, "trials": 13})", "training_iteration >= 27"},
      {R"({"scheduler": {"name": "hyperband", "max_t": 2}})", "max_t=2 is too small"},
      {R"({"scheduler": {"name": "median_stopping_rule"}})", "time_total_s >= 60"},
      {R"({"scheduler": {"name": "median_stopping_rule", "grace_period": 1}, "trials": 3})",
       "fewer than 4 trials"},
      {R"({"scheduler": {"name": "pb2", "hyperparam_bounds": {"x": [0, 1]}}})",
       "perturbation_interval"},
      {R"({"scheduler": {"name": "pbt", "perturbation_interval": 2}})", "without varying"},
      {R"({"scheduler": {"name": "pbt", "perturbation_interval": 2, "burn_in_period": 50,
           "hyperparam_mutations": {"x": [0]}}})",
       "burn_in_period"},
      {R"({"scheduler": {"name": "pbt", "perturbation_interval": 2, "quantile_fraction": 0,
           "hyperparam_mutations": {"x": [0]}}})",
       "quantile_fraction"},
      {R"({"scheduler": {"name": "pbt", "perturbation_interval": 2,
           "hyperparam_mutations": {"x": [0]}}, "max_concurrent": 1})",
       "one trial is live"},
      {R"({"scheduler": {"name": "pbt", "perturbation_interval": 2,
           "hyperparam_mutations": {"opt/lr": [1, 2]}}, "space": {"opt": {"lr": 1}}})",
       "new key 'opt/lr'"},
      {R"({"stopper": {"name": "trial_plateau", "metric": "los"}})", "Did you mean 'loss'?"},
      {R"({"stopper": {"name": "trial_plateau", "metric": "loss", "std": 0}})", "std=0"},
      {R"({"stopper": {"name": "trial_plateau", "metric": "loss", "mode": "min"}})", "threshold"},
      {R"({"stopper": {"name": "trial_plateau", "metric": "loss"}, "steps": 3})", "grace_period"},
      {R"({"stopper": {"name": "combined", "stoppers":
           [{"name": "experiment_plateau", "metric": "accuracy"}]}})",
       "the stopper's metric 'accuracy'"},
      {R"({"stopper": {"name": "experiment_plateau", "metric": "loss", "mode": "max"}})", "worst"},
      {R"({"stopper": {"name": "combined"}})", "without stoppers"},
      {R"({"searcher": {"name": "tpe", "startup_trials": 20}})", "startup_trials=20"},
      {R"({"searcher": {"name": "nsga2", "population": 25}})", "population=25"},
      {R"({"searcher": {"name": "bohb"}})", "hb_bohb"},
      {R"({"searcher": {"name": "random", "constant_grid_search": true}})", "without a grid"},
      {R"({"searcher": {"name": "tpe"}, "trials": 1, "points": [{"x": 0}, {"x": 1}]})",
       "only 1 of the 2 points"},
      {R"({"repeat": 3})", "runs 2 of its 3 repeats"},
      {R"({"space": {"k": {"$": "grid", "values": [1, 2]}}, "repeat": 3, "trials": 2})",
       "rounded up"},
      {R"({"space": {"a": {"min": 0, "max": 1}}})", "'a' looks like"},
      {R"({"space": {"a": {"b": {"distribution": "categorical", "values": [1]}}}})", "'a/b'"},
      {R"({"space": {"a": {"_type": "choice", "_value": [1, 2]}}})", "'a' looks like"},
      {R"({"space": {"a": {"grid_search": [1, 2]}}})", "'a' looks like"},
      {R"j({"space": {"a": "tune.uniform(0, 1)"}})j", "'a' looks like"},
      {R"({"space": {"a": [1, 2], "b": [3, 4]}})", "nothing is searched"},
      {R"({"steps": 0})", "no trial has reported the metric 'loss'"},
  };
  for (const auto& [json, expected] : cases) {
    EXPECT_THAT(warnings_of(json), ElementsAre(HasSubstr(expected))) << json;
  }
}

TEST(SettingsMonitor, AMetricMayComeLateButNotNever) {
  const auto reporting_loss_at = [](std::int64_t last) {
    return [last](TrialId /*trial*/, const Map& /*config*/, std::int64_t iteration) {
      return SimulatedStep{
          .metrics = {{iteration == last ? "loss" : "cost", 1}, {"done", iteration == last}}};
    };
  };
  EXPECT_THAT(warnings_of(R"({"trials": 2})", reporting_loss_at(40)), IsEmpty());
  EXPECT_THAT(warnings_of(R"({"trials": 1})", reporting_loss_at(150)),
              ElementsAre(HasSubstr("has reported: cost")));
}

TEST(SettingsMonitor, TenTrialsThatFailAlikeBeforeAnyReport) {
  const auto failing_from = [](std::int64_t step) {
    return [step](TrialId /*trial*/, const Map& /*config*/, std::int64_t iteration) {
      return iteration < step ? SimulatedStep{.metrics = {{"loss", 1}}}
                              : SimulatedStep{SimulatedStep::Kind::kRaise};
    };
  };
  EXPECT_THAT(warnings_of("{}", failing_from(1)), ElementsAre(HasSubstr("10 trials have failed")));
  EXPECT_THAT(warnings_of(R"({"trials": 9})", failing_from(1)), IsEmpty());
  EXPECT_THAT(warnings_of("{}", failing_from(2)), IsEmpty());
}

}  // namespace
}  // namespace tunewright
