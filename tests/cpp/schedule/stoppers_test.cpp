#include "base/json.h"
#include "schedule/bench.h"
#include "tunewright/policies.h"

namespace tunewright {
namespace {

// A stopper that is rebuilt from its state before every call.
class Reloading {
 public:
  explicit Reloading(std::string_view json) : description_(parse_json(json).as_map()) {
    stopper = make_stopper(description_);
  }

  // One character for each value: '.' to go on, 'x' to stop.
  std::string answers(TrialId trial, const std::vector<Value>& values) {
    std::string text;
    for (const Value& value : values) {
      const Value state = stopper->save();
      stopper = make_stopper(description_);
      EXPECT_TRUE(stopper->load(state));
      text += stopper->should_stop(trial, {{"v", value}}) ? 'x' : '.';
    }
    return text;
  }

  std::unique_ptr<Stopper> stopper;

 private:
  Map description_;
};

TEST(Stoppers, MaximumIterationCountsPerTrial) {
  Reloading limit(R"({"name": "maximum_iteration", "max_iter": 3})");
  EXPECT_EQ(limit.answers(0, {0, 0}), "..");
  EXPECT_EQ(limit.answers(1, {0, 0, 0}), "..x");
  EXPECT_EQ(limit.answers(0, {0}), "x");
  limit.stopper->forget(0);
  EXPECT_EQ(limit.answers(0, {0}), ".");
}

TEST(Stoppers, TimeoutEndsTheExperiment) {
  Reloading timeout(R"({"name": "timeout", "timeout": 5})");
  EXPECT_EQ(timeout.answers(0, {0}), ".");
  EXPECT_FALSE(timeout.stopper->should_stop_all(4.9));
  EXPECT_TRUE(timeout.stopper->should_stop_all(5));
}

TEST(Stoppers, TrialPlateauNeedsAFullWindowAndItsGracePeriod) {
  Reloading plateau(R"({"name": "trial_plateau", "metric": "v", "num_results": 2, "std": 0.5})");
  EXPECT_EQ(plateau.answers(0, {1, 1, nullptr, 1, 1}), "....x");
  EXPECT_EQ(plateau.answers(1, {0, 0, 0, 1, 1.9}), "....x");
  EXPECT_EQ(plateau.answers(2, {kNaN, kNaN, kNaN, kNaN, kInf, kInf}), "......");
}

TEST(Stoppers, TrialPlateauWaitsForItsThreshold) {
  Reloading plateau(R"({"name": "trial_plateau", "metric": "v", "num_results": 2,
                        "grace_period": 0, "metric_threshold": 1, "mode": "min"})");
  EXPECT_EQ(plateau.answers(0, {2, 2, 1, 1}), "...x");
}

TEST(Stoppers, ExperimentPlateauNeedsItsPatience) {
  Reloading plateau(R"({"name": "experiment_plateau", "metric": "v", "top": 2, "std": 0,
                        "mode": "max", "patience": 2})");
  EXPECT_EQ(plateau.answers(0, {0.1, 0.1, 0.3, kNaN, 0.3}), ".....");
  EXPECT_FALSE(plateau.stopper->should_stop_all(0));
  EXPECT_EQ(plateau.answers(1, {0}), "x");
  EXPECT_TRUE(plateau.stopper->should_stop_all(0));
}

TEST(Stoppers, EveryPartOfACombinationSeesEveryResult) {
  Reloading both(R"({"name": "combined", "stoppers": [{"name": "noop"},
      {"name": "maximum_iteration", "max_iter": 1},
      {"name": "experiment_plateau", "metric": "v", "top": 2}]})");
  EXPECT_EQ(both.answers(0, {1}) + both.answers(1, {1}), "xx");
  EXPECT_TRUE(both.stopper->should_stop_all(0));
}

TEST(Stoppers, ACombinationLoadsAllOfAStateOrNone) {
  Reloading both(R"({"name": "combined", "stoppers": [
      {"name": "maximum_iteration", "max_iter": 2}, {"name": "timeout", "timeout": 1}]})");
  Value state = both.stopper->save();
  state.as_list().items[1] = "something else";
  both.answers(0, {0});
  EXPECT_FALSE(both.stopper->load(state));
  EXPECT_EQ(both.answers(0, {0}), "x");
}

TEST(Stoppers, RefuseBadOptions) {
  for (const char* json :
       {R"({"name": "maximum_iteration"})", R"({"name": "maximum_iteration", "max_iter": 0})",
        R"({"name": "timeout", "timeout": -1})", R"({"name": "trial_plateau"})",
        R"({"name": "trial_plateau", "metric": "v", "metric_threshold": 1})",
        R"({"name": "experiment_plateau", "metric": "v", "top": 1})", R"({"name": "other"})"}) {
    EXPECT_THROW(Reloading{json}, InvalidArgument) << json;
  }
}

}  // namespace
}  // namespace tunewright
