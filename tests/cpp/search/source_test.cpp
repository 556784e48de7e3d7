#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <future>

#include "base/codec.h"
#include "search/confirm/trial_ledger.h"
#include "search/registry.h"
#include "search/sources.h"

namespace tunewright {
namespace {

using State = Observation::State;
using testing::ElementsAre;

std::shared_ptr<Source> prepared(std::shared_ptr<Source> source, std::int64_t samples,
                                 std::function<void()> wake = nullptr) {
  source->prepare({.objectives = {{"loss", Mode::kMin}},
                   .num_samples = samples,
                   .seed = 3,
                   .wake = std::move(wake)});
  return source;
}

std::optional<Proposal> take(Source& source, TrialId trial) {
  Answer answer = source.propose(trial, "id");
  if (const auto* proposal = std::get_if<Proposal>(&answer)) {
    source.adopt(trial, "id", *proposal);
    return *proposal;
  }
  return std::nullopt;
}

void finish(Source& source, TrialId trial, const Proposal& proposal) {
  source.on_end(trial, State::kCompleted, {{"loss", proposal.config["x"]}});
}

// Proposes x = 0, 0.125, 0.25 and so on, and keeps the final observations.
class Stepper final : public Searcher {
 public:
  explicit Stepper(std::vector<Observation>& ended) : ended_(ended) {}

  void prepare(const Problem& /*problem*/) override {}
  void observe(const Observation& observation) override {
    if (observation.state != State::kRunning) {
      ended_.push_back(observation);
    }
  }
  std::optional<Suggestion> suggest(TrialId trial) override {
    if (gate.valid()) {
      gate.wait();
    }
    return Suggestion{.point = {static_cast<double>(trial) / 8}};
  }

  std::shared_future<void> gate;

 private:
  std::vector<Observation>& ended_;
};

SearchSpec line() { return {.space = {{"x", uniform(0, 1)}}}; }

TEST(Sources, P42_GoOnAlikeFromSavedStateAndFromTheirHistory) {
  using Make = std::shared_ptr<Source> (*)();
  const std::vector<Make> makers{
      []() -> std::shared_ptr<Source> {
        return make_variant_source({{{"x", uniform(0, 1)}, {"g", grid({1, 2})}}, {{{"g", 2}}}},
                                   true);
      },
      []() -> std::shared_ptr<Source> { return make_model_source(make_searcher("tpe"), line()); },
      []() -> std::shared_ptr<Source> {
        return limit_concurrency(make_model_source(make_searcher("tpe"), line()), {2, true});
      },
      []() -> std::shared_ptr<Source> {
        return repeat_trials(make_model_source(make_searcher("tpe"), line()), 2);
      }};
  for (const Make make : makers) {
    const auto straight = prepared(make(), 30);
    const auto replayed = prepared(make(), 30);
    auto reloaded = prepared(make(), 30);
    for (TrialId trial = 0; trial < 30; ++trial) {
      const Proposal proposal = take(*straight, trial).value();
      EXPECT_TRUE(take(*reloaded, trial).value().config == proposal.config);
      if (trial < 25) {
        replayed->adopt(trial, "id", proposal);
      } else {
        EXPECT_TRUE(take(*replayed, trial).value().config == proposal.config);
      }
      std::string bytes;
      pack(bytes, reloaded->save());
      reloaded = prepared(make(), 30);
      ASSERT_TRUE(reloaded->load(unpack(bytes)));
      for (const auto& source : {straight, replayed, reloaded}) {
        finish(*source, trial, proposal);
      }
    }
    EXPECT_FALSE(prepared(make(), 30)->load(Value()));
  }
}

TEST(VariantSource, P12_AWiderGridRunsOnlyItsNewPoints) {
  const auto narrow = prepared(make_variant_source({{{"x", grid({1, 3})}}}), 1);
  const auto wide = prepared(make_variant_source({{{"x", grid({0, 1, 2, 3})}}}), 1);
  for (const TrialId trial : {0, 1}) {
    wide->adopt(trial, "id", take(*narrow, trial).value());
  }
  EXPECT_FALSE(wide->load(narrow->save()));
  EXPECT_EQ(wide->total(), 4);
  EXPECT_EQ(take(*wide, 2).value().config["x"].as_int(), 0);
  EXPECT_EQ(take(*wide, 3).value().config["x"].as_int(), 2);
  EXPECT_FALSE(take(*wide, 4));
}

TEST(VariantSource, P44_GridPointsThatBreakAConstraintUseNoBudget) {
  const Space space{{"a", grid({1, 2, 3})}, {"b", grid({1, 2, 3})}};
  const auto source = prepared(make_variant_source({space, {}, {{"a < b"}}}), 2);
  EXPECT_EQ(source->total(), 6);
  for (TrialId trial = 0; trial < 6; ++trial) {
    const Map config = take(*source, trial).value().config;
    EXPECT_LT(config["a"].as_int(), config["b"].as_int());
  }
  EXPECT_FALSE(take(*source, 6));
  EXPECT_THROW(make_variant_source({space, {}, {{"a > 3"}}}), InvalidArgument);
}

TEST(VariantSource, NeverBuildsTheProductOfItsGrids) {
  std::vector<Space::Field> fields;
  for (char key = 'a'; key < 'p'; ++key) {
    fields.push_back({{key}, grid({0, 1, 2, 3, 4, 5, 6, 7, 8, 9})});
  }
  const auto source = prepared(make_variant_source({Space::map(fields)}), 1);
  EXPECT_EQ(source->total(), 1'000'000'000'000'000);
  EXPECT_TRUE(take(*source, 0));
}

TEST(ModelSource, ObservesTheLatestObjectiveAndTheWarmStart) {
  std::vector<Observation> ended;
  const ModelOptions options{
      .warm_start = {{{{"x", 0.5}}, {{"loss", 7}}}, {{{"x", 5}}, {{"loss", 1}}}}};
  const auto source =
      prepared(make_model_source(std::make_unique<Stepper>(ended), line(), options), 9);
  take(*source, 0);
  source->on_result(0, {{"loss", 2}, {"training_iteration", 3}}, std::nullopt);
  source->on_end(0, State::kStopped, {{"other", 0}, {"training_iteration", 4}});
  take(*source, 1);
  ASSERT_EQ(ended.size(), 2);
  EXPECT_LT(ended[0].trial, 0);
  EXPECT_THAT(ended[0].losses, ElementsAre(7));
  EXPECT_EQ(ended[1].state, State::kStopped);
  EXPECT_THAT(ended[1].losses, ElementsAre(2));
  EXPECT_EQ(ended[1].step, 3);
}

TEST(ModelSource, P20_ASlowSuggestionDelaysNoResult) {
  std::vector<Observation> ended;
  std::promise<void> gate;
  std::promise<void> woken;
  auto stepper = std::make_unique<Stepper>(ended);
  stepper->gate = gate.get_future();
  const auto source =
      prepared(make_model_source(std::move(stepper), line()), 9, [&] { woken.set_value(); });
  source->adopt(0, "id", {.config = {{"x", 0.5}}});
  EXPECT_TRUE(std::get<Wait>(source->propose(1, "id")).is_working);
  source->on_result(0, {{"loss", 1}}, std::nullopt);
  source->on_end(0, State::kCompleted, {});
  gate.set_value();
  woken.get_future().wait();
  EXPECT_EQ(take(*source, 1).value().config["x"].as_double(), 0.125);
}

TEST(Confirm, RemembersABoundedNumberOfRerunsAndAlwaysTheBestConfig) {
  constexpr TrialId kTrials = 1500;
  TrialLedger ledger;
  for (TrialId trial = 0; trial < kTrials; ++trial) {
    // The first hundred configs run twice each, and then the best ten again and again.
    const TrialId config = trial < 200 ? trial / 2 * 2 : trial % 10 * 2;
    const Map memo =
        trial == config ? Map() : Map{{std::string(kRerunKey), Rerun{config}.to_value()}};
    ledger.add(trial, {.varied = {{"x", config}}, .memo = memo});
    ledger.end(trial, static_cast<double>(config), TrialLedger::Ending::kComplete, true);
    ASSERT_LE(ledger.measurements().size(), trial < 200 ? 130 : 600);
  }
  EXPECT_EQ(Evidence(ledger.measurements()).config_of(0)->all.count, 132);
  EXPECT_EQ(TrialLedger::load(ledger.save()).save(), ledger.save());
}

TEST(Limiter, CountsPausedTrialsOnlyIfAsked) {
  for (const bool counts_paused : {true, false}) {
    const auto source =
        prepared(limit_concurrency(make_variant_source(line()), {1, false, counts_paused}), 9);
    take(*source, 0);
    EXPECT_FALSE(take(*source, 1));
    source->on_pause(0, true);
    EXPECT_EQ(take(*source, 1).has_value(), !counts_paused);
  }
}

TEST(Repeater, LeavesFailedRunsAndNaNOutOfTheMean) {
  std::vector<Observation> ended;
  const auto source =
      prepared(repeat_trials(make_model_source(std::make_unique<Stepper>(ended), line()), 4), 9);
  const std::vector<double> losses{100, 1, NAN, 3};
  for (TrialId trial = 0; trial < 4; ++trial) {
    EXPECT_EQ(take(*source, trial).value().config["__trial_index__"].as_int(), trial);
    source->on_end(trial, trial == 0 ? State::kFailed : State::kCompleted,
                   {{"loss", losses[trial]}});
  }
  take(*source, 4);
  ASSERT_EQ(ended.size(), 1);
  EXPECT_EQ(ended[0].state, State::kCompleted);
  EXPECT_THAT(ended[0].losses, ElementsAre(2));
}

}  // namespace
}  // namespace tunewright
