// Suggestions that are made before a worker asks for them.
#include <gmock/gmock.h>

#include <chrono>
#include <mutex>
#include <semaphore>
#include <set>
#include <thread>

#include "search/lookahead.h"
#include "search/registry.h"
#include "search/sources.h"
#include "search/suggester.h"

namespace tunewright {
namespace {

using testing::ElementsAre;

std::int64_t depth_for(std::int64_t workers, double suggestion_s, double trial_s) {
  Lookahead lookahead;
  lookahead.on_suggested(0, suggestion_s, 10);
  EXPECT_EQ(lookahead.depth(workers), 0);  // nothing is known of the trials yet
  lookahead.on_ended(0, 10 + trial_s);
  return lookahead.depth(workers);
}

TEST(Lookahead, IsOnlyForManyWorkersAndASearcherThatIsSlowBesideItsTrials) {
  EXPECT_EQ(depth_for(64, 0.05, 2), 16);
  EXPECT_EQ(depth_for(64, 0.032, 2), 8);
  EXPECT_EQ(depth_for(64, 0.01, 2), 0);
  EXPECT_EQ(depth_for(64, 0.05, 600), 0);
  EXPECT_EQ(depth_for(7, 1, 0.01), 0);
}

struct Call {
  TrialId trial;
  std::size_t results;  // how many the searcher had by then
};

// A built-in searcher that takes its time, and records what it is asked.
class Watched final : public Searcher {
 public:
  explicit Watched(std::string_view name) : searcher_(make_searcher(name)) {}

  void prepare(const Problem& problem) override { searcher_->prepare(problem); }
  void observe(const Observation& observation) override {
    results_ += observation.state == Observation::State::kRunning ? 0 : 1;
    searcher_->observe(observation);
  }
  std::optional<Suggestion> suggest(TrialId trial) override {
    std::this_thread::sleep_for(std::chrono::milliseconds(trial == slow ? 200 : 1));
    {
      const std::scoped_lock lock(mutex_);
      calls_.push_back({trial, results_});
    }
    if (trial == failing) {
      throw Error("no suggestion");
    }
    return searcher_->suggest(trial);
  }
  std::vector<Call> calls() {
    const std::scoped_lock lock(mutex_);
    return calls_;
  }

  TrialId slow = -1;
  TrialId failing = -1;

 private:
  std::unique_ptr<Searcher> searcher_;
  std::size_t results_ = 0;
  std::mutex mutex_;
  std::vector<Call> calls_;
};

// A suggester over the numbers 0 to 5.
class Ahead : public testing::Test {
 protected:
  Ahead() { watched->prepare({.parameters = {{.high = 5, .step = 1}}}); }

  std::optional<double> take(TrialId trial, std::int64_t ahead) {
    suggester.request(trial, ahead);
    std::optional<Suggester::Outcome> outcome;
    while (!(outcome = suggester.take())) {
      woken.acquire();
    }
    if (!outcome->suggestion) {
      return std::nullopt;
    }
    suggester.observe({.trial = trial, .point = outcome->suggestion->point});
    return outcome->suggestion->point[0];
  }
  void await_calls(std::size_t count) const {
    while (watched->calls().size() < count) {
      std::this_thread::yield();
    }
  }

  std::counting_semaphore<> woken{0};
  std::unique_ptr<Watched> owned = std::make_unique<Watched>("sobol");
  Watched* watched = owned.get();
  Suggester suggester{std::move(owned), [this] { woken.release(); }};
};

TEST_F(Ahead, ABatchIsMadeUnaskedAndGetsNoNewResults) {
  const double first = take(0, 4).value();
  suggester.observe({.state = Observation::State::kCompleted, .point = {first}, .losses = {1}});
  await_calls(5);
  for (const TrialId trial : {1, 2, 3, 4, 5}) {
    EXPECT_TRUE(take(trial, 0));
  }
  std::vector<std::size_t> results;
  for (const Call& call : watched->calls()) {
    results.push_back(call.results);
  }
  EXPECT_THAT(results, ElementsAre(0, 0, 0, 0, 0, 1));
}

TEST_F(Ahead, APointWhoseTrialCameFromElsewhereIsFreeAgain) {
  std::multiset<double> points{take(0, 8).value()};
  await_calls(7);  // all six points are taken, and the seventh call finds none
  suggester.observe({.trial = 1, .point = {*points.begin()}});
  for (TrialId trial = 2; trial < 7; ++trial) {
    points.insert(take(trial, 8).value());
  }
  EXPECT_THAT(points, ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_FALSE(take(7, 8));
  suggester.observe({.trial = 6, .state = Observation::State::kAbandoned, .point = {0}});
  EXPECT_TRUE(take(7, 8));
}

TEST_F(Ahead, AnErrorWaitsForItsTrial) {
  watched->failing = 2;
  EXPECT_TRUE(take(0, 4));
  await_calls(3);
  EXPECT_TRUE(take(1, 4));
  EXPECT_THROW(take(2, 4), Error);
}

// Many workers whose trials end as soon as their slot is needed, so that the searcher is slow.
class Crowd {
 public:
  static constexpr std::int64_t kWorkers = 16;
  static constexpr std::int64_t kTrials = 64;

  explicit Crowd(ModelOptions options, std::optional<ConcurrencyLimit> limit = std::nullopt) {
    auto searcher = std::make_unique<Watched>("tpe");
    watched_ = searcher.get();
    watched_->slow = kWorkers - 1;
    source = make_model_source(std::move(searcher), {{{"x", randint(0, kTrials)}}, {{{"x", 7}}}},
                               std::move(options));
    source = limit ? limit_concurrency(source, *limit) : source;
    const auto budget = std::make_shared<Budget>(Budget{.workers = kWorkers});
    source->prepare({.objectives = {{"loss", Mode::kMin}},
                     .num_samples = kTrials,
                     .wake = [this] { woken_.release(); },
                     .budget = budget});
  }

  void run_until(TrialId end) {
    while (std::ssize(values) < end) {
      const TrialId trial = std::ssize(values);
      const Answer answer = trial - ended_ < kWorkers ? source->propose(trial, "id") : Wait{};
      if (const auto* proposal = std::get_if<Proposal>(&answer)) {
        source->adopt(trial, "id", *proposal);
        values.push_back(proposal->config["x"].as_int());
      } else if (std::get<Wait>(answer).is_working) {
        woken_.acquire();
      } else {
        source->on_end(ended_, Observation::State::kCompleted, {{"loss", values[ended_]}});
        ++ended_;
      }
    }
  }

  // The most trials that were without a result when the searcher was asked.
  [[nodiscard]] std::int64_t most_pending() const {
    std::int64_t most = 0;
    for (const auto& [trial, results] : watched_->calls()) {
      EXPECT_LT(trial, kTrials);
      most = std::max(most, trial - static_cast<std::int64_t>(results));
    }
    return most;
  }

  void continue_from(const Crowd& crashed) {
    ASSERT_TRUE(source->load(crashed.source->save()));
    values = crashed.values;
    ended_ = crashed.ended_;
  }

 private:
  std::counting_semaphore<> woken_{0};
  Watched* watched_;
  TrialId ended_ = 0;

 public:
  std::shared_ptr<Source> source;
  std::vector<std::int64_t> values;
};

TEST(ManyWorkers, LookAQuarterAheadAtMostAndRunEachConfigOnceAcrossAResume) {
  Crowd crashed({.suggests_ahead = true});
  crashed.run_until(40);
  EXPECT_GE(crashed.most_pending(), Crowd::kWorkers);
  Crowd resumed({.suggests_ahead = true});
  resumed.continue_from(crashed);
  resumed.run_until(Crowd::kTrials);
  EXPECT_LT(resumed.most_pending(), Crowd::kWorkers + (Crowd::kWorkers / 4));
  EXPECT_EQ(resumed.values[0], 7);
  EXPECT_EQ(std::set(resumed.values.begin(), resumed.values.end()).size(), Crowd::kTrials);
}

TEST(ManyWorkers, ASearcherOfOnesOwnAndALimitersBatchesAreNeverAskedAhead) {
  Crowd own({});
  Crowd batched({.suggests_ahead = true}, ConcurrencyLimit{Crowd::kWorkers, true});
  for (Crowd* crowd : {&own, &batched}) {
    crowd->run_until(Crowd::kTrials);
    EXPECT_EQ(crowd->most_pending(), Crowd::kWorkers - 1);
  }
}

}  // namespace
}  // namespace tunewright
