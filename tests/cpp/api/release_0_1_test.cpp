// A program written against the headers of release 0.1.0, which every later one must compile and
// run unchanged. It uses all that they declare, except what is marked for the library's own use.
// Positional initialisers pin the structs that programs fill that way: add fields at their end.
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <type_traits>

#include "tunewright/error.h"
#include "tunewright/parameter.h"
#include "tunewright/policies.h"
#include "tunewright/results.h"
#include "tunewright/scheduler.h"
#include "tunewright/searcher.h"
#include "tunewright/space.h"
#include "tunewright/study.h"
#include "tunewright/trial.h"
#include "tunewright/tune.h"
#include "tunewright/tunewright.h"
#include "tunewright/value.h"

// GCC refuses designated initialisers that are out of order; Clang only warns.
#ifdef __clang__
#pragma clang diagnostic error "-Wreorder-init-list"
#endif

namespace release_0_1 {
namespace {

namespace tw = tunewright;
using Strings = std::vector<std::string>;

static_assert(std::is_base_of_v<std::runtime_error, tw::Error>);
static_assert(std::is_base_of_v<tw::Error, tw::InvalidArgument>);
static_assert(std::is_base_of_v<tw::Error, tw::StorageError>);
static_assert(std::is_base_of_v<tw::Error, tw::SearchExhausted>);
static_assert(std::is_base_of_v<tw::InvalidArgument, tw::RecursiveDependency>);
static_assert(std::is_empty_v<tw::TrialStopped>);
static_assert(!std::is_base_of_v<std::exception, tw::TrialStopped>);
static_assert(std::is_same_v<tw::TrialId, std::int64_t>);
static_assert(std::is_same_v<tw::Point, std::vector<double>>);
static_assert(std::is_same_v<tw::Effects, std::vector<tw::Effect>>);
static_assert(std::is_same_v<tw::Trainable, std::function<void(tw::TrialContext&)>>);
static_assert(std::copyable<tw::Value> && std::copyable<tw::Map> && std::copyable<tw::Space>);
static_assert(std::copyable<tw::Results> && std::copyable<tw::StudyOptions>);
static_assert(std::movable<tw::Study> && std::movable<tw::TuneOptions>);
static_assert(tw::is_waiting(tw::Status::kPending) && tw::is_waiting(tw::Status::kPaused));
static_assert(tw::is_live(tw::Status::kRunning) && !tw::is_live(tw::Status::kTerminated));
static_assert(tw::score_of(1, tw::Mode::kMin) == -1 && tw::score_of(1, tw::Mode::kMax) == 1);

class OwnView : public tw::TrialView {
 public:
  [[nodiscard]] tw::Status status(tw::TrialId) const override { return tw::Status::kPending; }
  [[nodiscard]] std::size_t count(tw::Status) const override { return 1; }
  [[nodiscard]] std::optional<tw::TrialId> first_startable(tw::Status) const override { return 0; }
  [[nodiscard]] bool can_start(tw::TrialId) const override { return true; }
  [[nodiscard]] const std::string& name(tw::TrialId) const override { return text_; }
  [[nodiscard]] const std::string& tag(tw::TrialId) const override { return text_; }
  [[nodiscard]] const tw::Map& config(tw::TrialId) const override { return map_; }
  [[nodiscard]] const tw::Map& last_result(tw::TrialId) const override { return map_; }
  [[nodiscard]] std::optional<std::int64_t> checkpoint_iteration(tw::TrialId) const override {
    return std::nullopt;
  }

 private:
  std::string text_;
  tw::Map map_;
};

// Stops each trial at its second result.
class OwnScheduler : public tw::Scheduler {
 public:
  [[nodiscard]] Traits traits() const override {
    return {.wants_queue = false,
            .limits_running_only = false,
            .stops_early = true,
            .changes_configs = false};
  }
  void prepare(const std::optional<tw::Objective>& objective, std::uint64_t seed) override {
    Scheduler::prepare(objective, seed);
  }
  tw::Effects on_add(const tw::TrialView& view, tw::TrialId trial) override {
    return Scheduler::on_add(view, trial);
  }
  tw::Verdict on_result(const tw::TrialView& view, tw::TrialId trial,
                        const tw::Map& result) override {
    if (result["training_iteration"].as_int() < 2) {
      return Scheduler::on_result(view, trial, result);
    }
    return {.decision = tw::Decision::kStop, .effects = {}};
  }
  tw::Effects on_complete(const tw::TrialView& view, tw::TrialId trial,
                          const tw::Map& result) override {
    return Scheduler::on_complete(view, trial, result);
  }
  tw::Effects on_error(const tw::TrialView& view, tw::TrialId trial) override {
    return Scheduler::on_error(view, trial);
  }
  tw::Effects on_remove(const tw::TrialView& view, tw::TrialId trial) override {
    return Scheduler::on_remove(view, trial);
  }
  tw::Choice choose(const tw::TrialView& view) override { return Scheduler::choose(view); }
  [[nodiscard]] tw::Map describe() const override { return Scheduler::describe(); }
  [[nodiscard]] tw::Value save() const override { return Scheduler::save(); }
  bool load(const tw::Value& state) override { return Scheduler::load(state); }
};

class OwnStopper : public tw::Stopper {
 public:
  bool should_stop(tw::TrialId trial, const tw::Map&) override { return trial == 2; }
  bool should_stop_all(double elapsed_s) override { return Stopper::should_stop_all(elapsed_s); }
  void forget(tw::TrialId trial) override { Stopper::forget(trial); }
  [[nodiscard]] tw::Value save() const override { return Stopper::save(); }
  bool load(const tw::Value& state) override { return Stopper::load(state); }
};

// Proposes 0, 0.25, 0.5 and so on.
class OwnSearcher : public tw::Searcher {
 public:
  void prepare(const tw::Problem& problem) override { size_ = problem.parameters.size(); }
  void observe(const tw::Observation&) override {}
  std::optional<tw::Suggestion> suggest(tw::TrialId trial) override {
    return tw::Suggestion{.point = tw::Point(size_, static_cast<double>(trial) / 4), .memo = {}};
  }
  [[nodiscard]] tw::Map describe() const override { return Searcher::describe(); }

 private:
  std::size_t size_ = 0;
};

class OwnConfig : public tw::PartialConfig {
 public:
  const tw::Value& at(std::string_view) override { return value_; }
  [[nodiscard]] const tw::Value* peek(std::string_view) const override { return &value_; }
  [[nodiscard]] bool is_ready(std::string_view) const override { return true; }

 private:
  tw::Value value_ = 7;
};

TEST(Release01, Values) {
  using enum tw::Value::Type;
  const auto opaque = std::make_shared<const tw::Opaque>(
      tw::Opaque{.text = "t", .digest = "d", .payload = "p", .file = "", .live = nullptr});
  EXPECT_TRUE(tw::Value().is_null() && tw::Value(nullptr).type() == kNull);
  EXPECT_TRUE(tw::Value(true).is_bool() && tw::Value(true).type() == kBool);
  EXPECT_TRUE(tw::Value(1).is_int() && tw::Value(1U).type() == kInt);
  EXPECT_TRUE(tw::Value(0.5).is_float() && tw::Value(0.5).type() == kFloat);
  EXPECT_TRUE(tw::Value("a").is_string() && tw::Value(std::string_view("a")).type() == kString);
  EXPECT_TRUE(tw::Value(opaque).is_opaque() && tw::Value(opaque).type() == kOpaque);
  EXPECT_TRUE(tw::Value(true).as_bool());
  EXPECT_EQ(tw::Value(2).as_double(), 2);
  EXPECT_EQ(tw::Value(2).number(), 2);
  EXPECT_EQ(tw::Value(std::string("a")).as_string(), "a");
  EXPECT_EQ(tw::Value(opaque).as_opaque()->text, "t");

  tw::Value list = tw::List{.items = {1}, .is_tuple = true};
  list.as_list().items.emplace_back(2);
  EXPECT_TRUE(list.is_list() && list.type() == kList && std::as_const(list).as_list().is_tuple);

  tw::Value value = tw::Map{{"a", tw::Map{{"b", 1}}}};
  tw::Map& map = value.as_map();
  const tw::Map& reader = std::as_const(value).as_map();
  map.reserve(3);
  map.set("c", 2);
  map.append(tw::Entry{.key = "d", .value = 3, .typed_key = nullptr});
  *map.find("c") = 4;
  EXPECT_TRUE(value.is_map() && value.type() == kMap && map.erase("d") && !map.empty());
  EXPECT_TRUE(reader.contains("a") && reader.find("a/b") == nullptr);
  EXPECT_TRUE(*reader.find_flat("a/b") == reader.at("a/b") && reader["c"].as_int() == 4);
  EXPECT_EQ(reader.number("a/b"), 1);
  EXPECT_EQ(reader.size(), 2U);
  EXPECT_EQ(map.end() - map.begin(), reader.end() - reader.begin());
  EXPECT_TRUE(reader == map);
}

TEST(Release01, Spaces) {
  const tw::Space space{
      {"ranges", tw::Space::list({tw::uniform(0, 1), tw::loguniform(1, 2), tw::quniform(0, 1, 0.5),
                                  tw::qloguniform(1, 2, 0.5), tw::randn(), tw::randn(0, 1),
                                  tw::qrandn(0, 1, 0.5), tw::randint(0, 2), tw::lograndint(1, 9),
                                  tw::qrandint(0, 4, 2), tw::qlograndint(2, 8, 2)})},
      {"kind", tw::choice({"a"})},
      {"walk", tw::grid({1, 2})},
      {"pair", tw::Space::tuple({1, tw::Space()}).when("kind", {"a"})},
      {"inner", tw::Space::map({{.key = "k", .space = 1, .typed_key = nullptr}})}};
  EXPECT_TRUE(space.contains(space.draw(1)));
  EXPECT_TRUE(tw::Space::from_description(space.describe()).draw(1) == space.draw(1));
  EXPECT_TRUE(tw::uniform(0, 1).is_range() && tw::randint(0, 2).is_integer());
  EXPECT_EQ(tw::uniform(0, 1).clamp(-1).as_double(), 0);

  const auto copy = [](tw::PartialConfig& config) -> tw::Space {
    return config.is_ready("a") && config.peek("a") != nullptr ? config["a"] : config.at("b");
  };
  const tw::Space derived{{"a", 7}, {"c", tw::sample_from(copy)}};
  OwnConfig own;
  EXPECT_TRUE(derived.draw(0).as_map()["c"] == copy(own).draw(0));
}

TEST(Release01, SearchersTypes) {
  using enum tw::Parameter::Kind;
  using enum tw::Observation::State;
  const tw::Parameter parameter{.name = "x",
                                .kind = kInteger,
                                .low = 0,
                                .high = 3,
                                .step = 1,
                                .log = false,
                                .mean = 0,
                                .sd = 1,
                                .condition = tw::Parameter::Condition{.parent = 0, .values = {1}}};
  EXPECT_EQ(parameter.size(), 4U);
  EXPECT_EQ(parameter.from_unit(parameter.to_unit(2)), 2);
  EXPECT_TRUE(parameter.is_active(tw::Point{1}));
  EXPECT_TRUE(kFloat != kCategorical && kCategorical != kNormal);
  EXPECT_TRUE(kRunning != kStopped && kFailed != kAbandoned);

  OwnSearcher searcher;
  searcher.prepare({.parameters = {parameter},
                    .objectives = 1,
                    .result_constraints = 0,
                    .allows = [](const tw::Point&) { return true; },
                    .budget = 10,
                    .early_stopping = false,
                    .allow_repeats = false,
                    .seed = 0});
  searcher.observe({.trial = 0,
                    .state = kCompleted,
                    .point = {1},
                    .losses = {0.5},
                    .violations = {},
                    .step = 1,
                    .milestones = {tw::Observation::Milestone{.budget = 1, .loss = 0.5}, {2, 0.25}},
                    .memo = {}});
  const tw::Suggestion expected{{1}, nullptr};
  EXPECT_EQ(searcher.suggest(4).value_or(tw::Suggestion()).point, expected.point);
}

TEST(Release01, SchedulersTypes) {
  namespace effect = tw::effect;
  const tw::Resources resources{.cpu = 2, .gpu = 0.5, .memory = 0, .custom = {}, .workers = 0};
  const tw::Effects named = {effect::Stop{.trial = 0},
                             effect::Pause{.trial = 0},
                             effect::Release{.trial = 0},
                             effect::Offer{.trial = 0},
                             effect::Withdraw{.trial = 0},
                             effect::Reconfigure{.trial = 0, .config = {}, .tag = "t", .donor = 1},
                             effect::Resize{.trial = 0, .resources = resources},
                             effect::Annotate{.key = "k", .value = 1},
                             effect::TellSearcher{.trial = 0, .paused = true},
                             effect::Log{.file = "f", .line = "l", .copy_from = ""},
                             effect::Warn{.message = "m"},
                             effect::StopExperiment{}};
  const tw::Effects positional = {effect::Reconfigure{0, {}, "t", 1}, effect::Resize{0, resources},
                                  effect::Annotate{"k", 1}, effect::TellSearcher{0, true},
                                  effect::Log{"f", "l", ""}};
  const tw::Verdict verdict{tw::Decision::kPause, positional};
  const tw::Choice choice{.trial = 0, .effects = named};
  EXPECT_EQ(std::get<effect::Reconfigure>(verdict.effects[0]).tag, "t");
  EXPECT_EQ(choice.effects.back().index(), 11U);

  const OwnView view;
  OwnScheduler scheduler;
  EXPECT_EQ(scheduler.choose(view).trial, (tw::Choice{0, {}}.trial));
  EXPECT_EQ(scheduler.on_result(view, 0, {{"training_iteration", 1}}).decision,
            tw::Decision::kContinue);

  EXPECT_TRUE(resources == (tw::Resources{2, 0.5, 0, {}, 0}));
  EXPECT_EQ(tw::to_string(resources), "2 CPU, 0.5 GPU");
  EXPECT_EQ(tw::to_string(tw::Status::kError), "ERROR");
  EXPECT_EQ(tw::to_string(tw::parse_mode("max")), "max");
  EXPECT_TRUE(tw::is_better(1, 0));
  EXPECT_TRUE((tw::Objective{.metric = "m", .mode = tw::Mode::kMax}) ==
              (tw::Objective{"m", tw::Mode::kMax}));
}

TEST(Release01, BuiltInPolicies) {
  for (const char* name : {"fifo", "asha", "median_stopping_rule", "hyperband", "hb_bohb"}) {
    EXPECT_NE(tw::make_scheduler(name), nullptr);
  }
  EXPECT_EQ(tw::make_scheduler("asha", {{"max_t", 9}})->describe().number("max_t"), 9);
  EXPECT_TRUE(tw::make_stopper({{"name", "maximum_iteration"}, {"max_iter", 1}})
                  ->should_stop(0, {{"training_iteration", 1}}));
}

TEST(Release01, Study) {
  const tw::Space space{{"x", tw::uniform(0, 1)}};
  const tw::StudyOptions options{.objectives = {{"value", tw::Mode::kMin}},
                                 .searcher = "auto",
                                 .searcher_options = {},
                                 .seed = 0,
                                 .path = "",
                                 .num_samples = 5,
                                 .points_to_evaluate = {},
                                 .warm_start = {},
                                 .constraints = {},
                                 .result_constraints = {}};
  tw::Study study(space, options);
  study.tell(study.ask().number, 2.0);
  study.tell(study.ask().number, tw::Map{{"value", 1}});
  study.fail(study.ask().number);
  study.fail(study.ask().number, "why");
  study.abandon(study.ask().number);
  const tw::StudyTrial best{.number = 1,
                            .config = study.best().config,
                            .status = tw::Status::kTerminated,
                            .values = {1},
                            .is_feasible = true};
  EXPECT_EQ(study.best().values, best.values);
  EXPECT_EQ(study.pareto_front(), std::vector<tw::TrialId>{best.number});
  study.close();
  const std::deque<tw::StudyTrial>& trials = study.trials();
  EXPECT_EQ(trials.size(), 5U);

  study = tw::Study(space, std::make_unique<OwnSearcher>());
  study.optimize([](const tw::Map& config) { return -config["x"].as_double(); }, 3);
  EXPECT_EQ(study.best().config["x"].as_double(), 0.5);
  EXPECT_TRUE(tw::Study(space).trials().empty());
  EXPECT_TRUE(tw::Study(space, std::make_unique<OwnSearcher>(), options).trials().empty());
}

void train(tw::TrialContext& trial) {
  const tw::TrialContext::Group alone{.rank = 0, .size = 1, .address = "", .port = 0};
  EXPECT_EQ(trial.group().size, alone.size);
  EXPECT_EQ(trial.gpus(), Strings());
  EXPECT_EQ(trial.checkpoint(), std::nullopt);
  EXPECT_TRUE(trial.config().contains("x") && !trial.id().empty() && !trial.directory().empty());
  trial.report({{"loss", trial["x"]}},
               [](const std::string& folder) { std::ofstream(folder + "/state") << 1; });
  trial.report({{"loss", trial["x"]}});
  ADD_FAILURE() << "the scheduler has stopped this trial";
}

tw::TuneOptions every_option(const std::string& directory) {
  return {.directory = directory,
          .objectives = {{"loss", tw::Mode::kMin}},
          .num_samples = 3,
          .scheduler = std::make_shared<OwnScheduler>(),
          .searcher = "auto",
          .searcher_options = {},
          .own_searcher = std::make_unique<OwnSearcher>(),
          .seed = 0,
          .points_to_evaluate = {},
          .warm_start = Strings(),
          .constraints = Strings(),
          .result_constraints = Strings(),
          .repeat = 1,
          .stop = std::map<std::string, double>{{"training_iteration", 9}},
          .stopper = std::make_shared<OwnStopper>(),
          .time_budget_s = 600.0,
          .trial_timeout_s = std::nullopt,
          .stop_grace_s = 10.0,
          .max_failures = 0,
          .fail_fast = false,
          .isolation = tw::Isolation::kThreads,
          .resources = {.cpu = 1},
          .max_concurrent = 1,
          .num_cpus = 1.0,
          .num_gpus = 0,
          .custom_resources = std::map<std::string, double>(),
          .keep_checkpoints = 1,
          .keep_checkpoints_in_experiment = std::nullopt,
          .checkpoint_ranking = tw::Objective{"loss", tw::Mode::kMin},
          .restore = "",
          .resume = false,
          .retry_failed = false,
          .verbosity = 0,
          .interrupt = std::stop_token(),
          .supervisor = TUNEWRIGHT_SUPERVISOR};
}

TEST(Release01, Tune) {
  static_assert(tw::Isolation::kProcesses != tw::Isolation::kThreads);
  const std::string directory = testing::TempDir() + "release-" + std::to_string(::getpid());
  const tw::Results run = tw::tune(train, {{"x", tw::uniform(0, 1)}}, every_option(directory));
  const tw::Results results(run.directory());
  EXPECT_TRUE(results.is_finished());
  EXPECT_EQ(results.objectives().at(0).metric, "loss");
  EXPECT_EQ(results.count(tw::Status::kTerminated), results.size());
  EXPECT_EQ(results.trials().size(), 3U);
  EXPECT_EQ(results.history(0).size(), 2U);
  EXPECT_EQ(results.history(2).size(), 1U);
  EXPECT_EQ(results.best().number, 0);
  EXPECT_EQ(results.best(tw::Objective{"loss", tw::Mode::kMax}).number, 2);
  EXPECT_LE(results.pareto_front().size(), 1U);

  const tw::TrialResult first = results.trial(0);
  const tw::TrialResult copy{.number = first.number,
                             .id = first.id,
                             .name = first.name,
                             .status = first.status,
                             .config = first.config,
                             .metrics = first.metrics,
                             .directory = first.directory,
                             .checkpoint = first.checkpoint,
                             .error = first.error};
  EXPECT_TRUE(std::filesystem::exists(copy.checkpoint + "/state"));
  std::filesystem::remove_all(directory);
}

}  // namespace
}  // namespace release_0_1
