#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "exec/scratch.h"
#include "tunewright/tunewright.h"

namespace tunewright {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Tune : public testing::Test {
 protected:
  [[nodiscard]] TuneOptions options() const {
    return {.directory = scratch_.path() + "/run",
            .objectives = {{"height", Mode::kMax}},
            .num_cpus = 2,
            .verbosity = 0};
  }

  Scratch scratch_;
};

void climb(TrialContext& trial) {
  std::int64_t height = 0;
  if (const auto folder = trial.checkpoint()) {
    std::ifstream(*folder + "/height") >> height;
  }
  while (true) {
    height += trial["pace"].as_int();
    trial.report({{"height", height}},
                 [&](const std::string& folder) { std::ofstream(folder + "/height") << height; });
  }
}

class EventLog final : public TrialObserver {
 public:
  void on_start(const TrialResult& trial) override { add("start", trial); }
  void on_result(const TrialResult& trial, const Map& result) override {
    add("result " + std::to_string(result["height"].as_int()), trial);
    if (result["height"].as_int() == throws_at) {
      throw std::logic_error("from the observer");
    }
  }
  void on_checkpoint(const TrialResult& trial) override {
    add(std::ifstream(trial.checkpoint + "/height") ? "checkpoint" : "no checkpoint", trial);
  }
  void on_finish(const TrialResult& trial) override { add("finish", trial); }
  void on_experiment_end() override { events.emplace_back("end"); }

  std::vector<std::string> events;
  std::int64_t throws_at = 0;

 private:
  void add(const std::string& event, const TrialResult& trial) {
    events.push_back(std::to_string(trial.number) + " " + event);
  }
};

TEST_F(Tune, AFolderIsHandedOverWithoutACopyAndLeftEmpty) {
  namespace fs = std::filesystem;
  std::ofstream weights;
  const auto train = [&](TrialContext& trial) {
    const std::string folder = trial.directory() + "/saved";
    fs::create_directory(folder);
    weights.open(folder + "/weights");
    trial.report_and_move({{"height", 1}}, folder);
    EXPECT_TRUE(fs::is_empty(folder));
    EXPECT_THAT([&] { trial.report_and_move({{"height", 2}}, trial.directory()); },
                ThrowsMessage<InvalidArgument>(HasSubstr("the trial's directory")));
  };
  const Results results = tune(train, {{"pace", grid({1})}}, options());
  weights << "same" << std::flush;
  EXPECT_EQ(fs::file_size(results.best().checkpoint + "/weights"), 4);
}

TEST_F(Tune, AnObserverHearsEachEventOnceAlsoAfterItHasThrown) {
  const auto log = std::make_shared<EventLog>();
  const auto run = [&] {
    TuneOptions given = options();
    given.stop = {{"training_iteration", 2}};
    given.max_concurrent = 1;
    given.resume = true;
    given.observers = {log};
    return tune(climb, {{"pace", grid({1, 5})}}, std::move(given));
  };
  log->throws_at = 5;
  EXPECT_THAT(run, ThrowsMessage<std::logic_error>("from the observer"));
  EXPECT_THAT(log->events,
              testing::ElementsAre("0 start", "0 result 1", "0 checkpoint", "0 result 2",
                                   "0 checkpoint", "0 finish", "1 start", "1 result 5"));
  log->events.clear();
  EXPECT_EQ(run().count(Status::kTerminated), 2);
  EXPECT_THAT(log->events,
              testing::ElementsAre("1 start", "1 result 10", "1 checkpoint", "1 finish", "end"));
}

TEST_F(Tune, HyperBandPausesAndResumesThreads) {
  TuneOptions given = options();
  given.scheduler = make_scheduler("hyperband", {{"max_t", 9}});
  const Results results =
      tune(climb, {{"pace", grid({1, 2, 3, 4, 5, 6, 7, 8, 9})}}, std::move(given));
  ASSERT_EQ(results.count(Status::kTerminated), 9);
  int resumed = 0;
  for (const TrialResult& trial : results.trials()) {
    resumed +=
        trial.metrics["iterations_since_restore"] != trial.metrics["training_iteration"] ? 1 : 0;
    EXPECT_EQ(trial.metrics["height"].as_int(),
              trial.config["pace"].as_int() * trial.metrics["training_iteration"].as_int());
  }
  EXPECT_GT(resumed, 0);
  EXPECT_EQ(results.best().number, 8);
  EXPECT_THAT(results.best().checkpoint, HasSubstr("checkpoint_"));
}

TEST_F(Tune, AnExceptionFailsItsTrialAlone) {
  const Results results =
      tune([](TrialContext& trial) { trial.report({{"height", trial["x"].as_int()}}); },
           {{"x", grid({1, "two", 3})}}, options());
  EXPECT_EQ(results.count(Status::kTerminated), 2);
  EXPECT_THAT(results.trial(1).error, HasSubstr("string"));
}

TEST_F(Tune, AnInterruptedRunGoesOnFromItsCheckpoints) {
  std::stop_source interrupt;
  const auto run = [&](const Trainable& trainable, bool resumes) {
    TuneOptions given = options();
    given.stop = {{"height", 100}};
    given.resume = resumes;
    given.interrupt = resumes ? std::stop_token() : interrupt.get_token();
    return tune(trainable, {{"pace", 10}}, std::move(given));
  };
  const auto start = [&](TrialContext& trial) {
    trial.report({{"height", 50}},
                 [](const std::string& folder) { std::ofstream(folder + "/height") << 50; });
    interrupt.request_stop();
    while (true) {
      trial.report({{"height", 0}});
    }
  };
  EXPECT_FALSE(run(start, false).is_finished());
  const Results results = run(climb, true);
  EXPECT_TRUE(results.is_finished());
  EXPECT_EQ(results.history(0).size(), 6);
}

TEST_F(Tune, TheWorkersOfATrialRunTogether) {
  std::atomic<std::int64_t> arrived = 0;
  TuneOptions given = options();
  given.resources.workers = 2;
  const auto meet = [&](TrialContext& trial) {
    for (arrived += trial.group().rank + 1; arrived < 3;) {
      std::this_thread::yield();
    }
    trial.report({{"height", trial.group().rank + trial.group().size}});
  };
  const std::vector<Map> history = tune(meet, {}, std::move(given)).history(0);
  ASSERT_EQ(history.size(), 1);
  EXPECT_EQ(history[0]["height"], Value(2));
}

TEST_F(Tune, BadOptionsAreRefused) {
  const auto refusal = [&](const auto& change) {
    return [this, change] {
      TuneOptions given = options();
      change(given);
      tune(climb, {{"pace", randint(1, 9)}}, std::move(given));
    };
  };
  EXPECT_THAT(refusal([](TuneOptions& given) { given.directory.clear(); }),
              ThrowsMessage<InvalidArgument>(HasSubstr("directory")));
  EXPECT_THAT(refusal([](TuneOptions& given) { given.trial_timeout_s = 1; }),
              ThrowsMessage<InvalidArgument>(HasSubstr("kProcesses")));
  EXPECT_THAT(refusal([](TuneOptions& given) { given.resources.cpu = 3; }),
              ThrowsMessage<InvalidArgument>(HasSubstr("never fit")));
}

}  // namespace
}  // namespace tunewright
