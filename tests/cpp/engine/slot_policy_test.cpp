#include "engine/slot_policy.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "engine/rig.h"
#include "search/sources.h"

namespace tunewright::testing {
namespace {

using ::testing::ElementsAre;

// Pauses every trial at its first result. After three new trials it resumes the best of them,
// whatever else waits, and stops the others. Scheduler::choose has no part in this.
class BestOfThree final : public Scheduler, public SlotPolicy {
  Verdict on_result(const TrialView& /*view*/, TrialId trial, const Map& result) override {
    if (result.number("training_iteration") != 1) {
      return {};
    }
    paused_[result["score"].as_double()] = trial;
    return {Decision::kPause, {}};
  }

  Choice choose(const TrialView& /*view*/) override {
    ADD_FAILURE() << "the scheduler was asked to choose";
    return {};
  }

  SlotDecision decide(const TrialView& view, const FreeSlot& slot) override {
    if (!slot.has_room) {
      return Wait{};
    }
    if (paused_.size() < 3) {
      Answer answer = slot.propose();
      auto* proposal = std::get_if<Proposal>(&answer);
      return proposal != nullptr ? SlotDecision(slot::Start{std::move(*proposal)}) : Wait{};
    }
    Choice choice{.trial = paused_.rbegin()->second};
    EXPECT_TRUE(view.can_start(*choice.trial));
    for (const auto& [score, trial] : std::exchange(paused_, {})) {
      if (trial != choice.trial) {
        choice.effects.emplace_back(effect::Stop{trial});
      }
    }
    return slot::Resume{std::move(choice)};
  }

  std::map<double, TrialId> paused_;  // by score
};

TEST(SlotPolicy, OnePolicyStartsResumesAndWaits) {
  const Scenario scenario{.settings = {.num_samples = 6},
                          .workers = {.workers = 1, .curve = rising_curve(4, true)}};
  PolicySet policies = scenario.policies();
  const auto policy = std::make_shared<BestOfThree>();
  policies.scheduler = policy;
  policies.slots = policy;
  Rig rig(scenario, policies);
  EXPECT_EQ(rig.finish().error(), "");
  ASSERT_EQ(rig.trials().size(), 6);
  for (const std::ptrdiff_t first : {0, 3}) {
    std::vector<Trial> group(rig.trials().begin() + first, rig.trials().begin() + first + 3);
    std::ranges::sort(group, {},
                      [](const Trial& trial) { return trial.plan.config["x"].as_double(); });
    EXPECT_EQ(group[0].state.position, 1);
    EXPECT_EQ(group[1].state.position, 1);
    EXPECT_EQ(group[2].state.position, 4);
  }
}

// Keeps the budgets of the milestones of each trial that has ended.
class BudgetRecorder final : public Searcher {
 public:
  explicit BudgetRecorder(std::vector<std::vector<double>>& budgets) : budgets_(budgets) {}

  void prepare(const Problem& /*problem*/) override {}
  void observe(const Observation& observation) override {
    if (observation.state != Observation::State::kRunning) {
      std::ranges::transform(observation.milestones, std::back_inserter(budgets_.emplace_back()),
                             &Observation::Milestone::budget);
    }
  }
  std::optional<Suggestion> suggest(TrialId /*trial*/) override { return Suggestion{{0.5}}; }

 private:
  std::vector<std::vector<double>>& budgets_;
};

// Gives every second result a budget.
class EvenBudgets final : public Scheduler {
  Verdict on_result(const TrialView& /*view*/, TrialId /*trial*/, const Map& result) override {
    const std::int64_t step = result["training_iteration"].as_int();
    const Fidelity fidelity{step % 2 == 0 ? std::optional<double>(step) : std::nullopt};
    return {Decision::kContinue, {effect::SetFidelity{fidelity}}};
  }
};

TEST(Fidelity, ReachesTheSearcherAsMilestonesAndTheResultAsHyperbandInfo) {
  const Scenario scenario{.settings = {.num_samples = 2},
                          .workers = {.workers = 1, .curve = rising_curve(4)}};
  std::vector<std::vector<double>> budgets;
  const PolicySet policies{.source = make_model_source(std::make_unique<BudgetRecorder>(budgets),
                                                       {.space = {{"x", uniform(0, 1)}}}),
                           .scheduler = std::make_shared<EvenBudgets>()};
  policies.source->prepare({.objectives = {{"score", Mode::kMax}}, .num_samples = 2});
  Rig rig(scenario, policies);
  const Map& last = *rig.finish().trials()[0].last_result;
  EXPECT_THAT(budgets, ElementsAre(ElementsAre(2, 4)));
  EXPECT_EQ(last["hyperband_info"], Value(Map{{"budget", 4}}));
  EXPECT_TRUE(last.find_flat("hyperband_info/budget")->is_int());
}

}  // namespace
}  // namespace tunewright::testing
