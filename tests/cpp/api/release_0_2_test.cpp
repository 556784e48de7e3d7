// A program written against what the headers gained in release 0.2.0, which every later one must
// compile and run unchanged.
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "tunewright/backend.h"
#include "tunewright/control.h"
#include "tunewright/recommendation.h"
#include "tunewright/trial_observer.h"
#include "tunewright/tunewright.h"

#ifdef __clang__
#pragma clang diagnostic error "-Wreorder-init-list"
#endif

namespace release_0_2 {
namespace {

namespace tw = tunewright;
using Strings = std::vector<std::string>;

class OwnScheduler : public tw::Scheduler {
 public:
  [[nodiscard]] Traits traits() const override {
    return {.resumes_first = false, .amends_results = false};
  }
  void serve(const std::vector<tw::Objective>& objectives, const Strings& /*texts*/) override {
    metric = objectives.at(0).metric;
  }
  tw::Verdict on_result(const tw::TrialView& view, tw::TrialId /*trial*/,
                        const tw::Map& /*result*/) override {
    expects_trials |= view.expects_trials();
    return {tw::Decision::kContinue, {tw::effect::SetFidelity{.fidelity = {.budget = 1.0}}}};
  }
  tw::Choice choose(const tw::TrialView& view) override {
    return {view.first_startable(tw::Status::kPending), {}};
  }
  [[nodiscard]] tw::Map describe() const override { return {{"name", "own"}}; }

  std::string metric;
  bool expects_trials = false;
};

class OwnStopper : public tw::Stopper {
 public:
  void prepare(const std::vector<tw::Objective>& /*objectives*/) override { ++calls; }
  void serve(const Strings& /*result_constraints*/) override { ++calls; }
  bool should_stop(tw::TrialId /*trial*/, const tw::Map& /*result*/) override { return false; }
  [[nodiscard]] bool has_ended_search() const override { return false; }
  [[nodiscard]] tw::Map describe() const override { return {}; }

  int calls = 0;
};

class OwnObserver : public tw::TrialObserver {
 public:
  void on_start(const tw::TrialResult& /*trial*/) override { calls += 's'; }
  void on_result(const tw::TrialResult& /*trial*/, const tw::Map& /*result*/) override {
    calls += 'r';
  }
  void on_checkpoint(const tw::TrialResult& /*trial*/) override { calls += 'c'; }
  void on_finish(const tw::TrialResult& /*trial*/) override { calls += 'f'; }
  void on_experiment_end() override { calls += 'e'; }

  std::string calls;
};

TEST(Release02, SearchersSeeDefaultsCostsAndNoise) {
  const tw::Parameter parameter{.order = {0, 1, 2}, .default_value = 1.0};
  const tw::Problem problem{
      .parameters = {parameter}, .is_noisy = true, .spent_share = [] { return 0.5; }};
  const tw::Observation observation{.cost = 2.0, .experiment = 1};
  EXPECT_EQ(problem.spent_share() * observation.cost, parameter.default_value);
}

TEST(Release02, Study) {
  tw::Study study({{"x", tw::uniform(0, 1).with_default(0.5)}},
                  {.confirm = false,
                   .cost_budget = 100.0,
                   .cost_key = "price",
                   .scheduler = tw::make_scheduler("asha", {{"max_t", 9}})});
  const tw::StudyTrial& first = study.ask();
  EXPECT_EQ(first.config.number("x"), 0.5);
  EXPECT_FALSE(study.report(first.number, 3.0));
  EXPECT_FALSE(study.report(first.number, tw::Map{{"value", 2}, {"price", 1}}));
  study.tell(first.number);
  EXPECT_TRUE(first.seed >= 0 && first.metrics.contains("price") && !first.was_stopped);

  study.enqueue({{"x", 0.25}});
  study.tell(study.ask().number, 1.0, 1.0);
  study.optimize([](const tw::Map& /*config*/) { return tw::Map{{"value", 5}, {"price", 1}}; },
                 tw::OptimizeOptions{.trials = 1, .timeout_s = 600.0, .jobs = 1});
  const tw::Recommendation found = study.recommendation();
  const tw::Recommendation copy{.config = found.config,
                                .trial = found.trial,
                                .value = found.value,
                                .interval = {found.interval.low, found.interval.high},
                                .runs = found.runs,
                                .gain = found.gain,
                                .gain_interval = found.gain_interval,
                                .beats_defaults = found.beats_defaults,
                                .summary = found.summary};
  EXPECT_EQ(copy.config.number("x"), 0.25);
}

void train(tw::TrialContext& trial) {
  const std::string folder = trial.directory() + "/draft";
  std::filesystem::create_directory(folder);
  std::ofstream(folder + "/state") << trial.seed();
  trial.report_and_move({{"loss", trial["x"]}, {"cost", 1}}, folder);
}

TEST(Release02, TuneAndControl) {
  const std::string directory = testing::TempDir() + "release-2-" + std::to_string(::getpid());
  const auto scheduler = std::make_shared<OwnScheduler>();
  const auto stopper = std::make_shared<OwnStopper>();
  const auto observer = std::make_shared<OwnObserver>();
  std::stop_source interrupt;
  const auto train_and_interrupt = [&](tw::TrialContext& trial) {
    train(trial);
    interrupt.request_stop();
  };
  tw::tune(train_and_interrupt, {{"x", tw::uniform(0, 1)}},
           {.directory = directory,
            .objectives = {{"loss", tw::Mode::kMin}},
            .num_samples = std::nullopt,
            .scheduler = scheduler,
            .stopper = stopper,
            .max_concurrent = 1,
            .verbosity = 0,
            .interrupt = interrupt.get_token(),
            .backend = {.name = "local",
                        .address = std::nullopt,
                        .wait_for_nodes = std::nullopt,
                        .partition = std::nullopt,
                        .max_jobs = std::nullopt,
                        .srun_args = std::optional<Strings>()},
            .observers = {observer},
            .stops_on_signals = false,
            .confirm = false,
            .cost_budget = 1000.0,
            .cost_key = "cost"});
  EXPECT_TRUE(scheduler->metric == "loss" && scheduler->expects_trials);
  EXPECT_EQ(stopper->calls, 2);
  EXPECT_TRUE(observer->calls.starts_with('s') && observer->calls.ends_with('e'));

  const tw::Results results(directory, 1);
  EXPECT_NE(results.end_cause(), "");
  EXPECT_NE(results.trial(0).outcome, "");
  EXPECT_EQ(results.recommendation().trial, results.best().number);

  tw::Control control(directory, {.run = 1, .wait_s = 0.0});
  const tw::Changes changes{.num_samples = 9,
                            .time_budget_s = -1.0,
                            .max_concurrent = 2,
                            .stopper = tw::Map{{"name", "none"}},
                            .ranges = {{"x", tw::uniform(0, 2)}}};
  for (const tw::Reply& reply : {control.set(changes), tw::Control(directory).add({{"x", 0.5}})}) {
    EXPECT_TRUE(!reply.is_applied && !reply.trial && !reply.text.empty());
  }
  static_assert(requires {
    { control.stop() } -> std::same_as<tw::Reply>;
    { control.stop(0) } -> std::same_as<tw::Reply>;
    { control.pause(0) } -> std::same_as<tw::Reply>;
    { control.unpause(0) } -> std::same_as<tw::Reply>;
    { control.add({}, 0) } -> std::same_as<tw::Reply>;
  });
  std::filesystem::remove_all(directory);
}

}  // namespace
}  // namespace release_0_2
