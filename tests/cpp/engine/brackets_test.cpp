#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "engine/simulation.h"
#include "schedule/hyperband.h"
#include "tunewright/policies.h"

namespace tunewright {
namespace {

// Trial 1 raises, trial 2 returns early, and trial 3 advances its time by 7 per report.
SimulatedStep troubled_curve(TrialId trial, const Map& /*config*/, std::int64_t iteration) {
  using Kind = SimulatedStep::Kind;
  if (iteration == 2 && (trial == 1 || trial == 2)) {
    return {trial == 1 ? Kind::kRaise : Kind::kReturn};
  }
  return {.metrics = {{"time", iteration * (trial == 3 ? 7 : 1)}, {"score", (trial * 7) % 11}}};
}

// Returns how many brackets the scheduler has opened.
std::int64_t run_to_the_end(const char* name, const Map& options, std::int64_t samples,
                            std::int64_t concurrency) {
  const std::shared_ptr<Scheduler> scheduler = make_scheduler(name, options);
  Run run(simulation({.saving = Saving::kOnRequest,
                      .objectives = {{"score", Mode::kMax}},
                      .num_samples = samples,
                      .max_concurrent = concurrency},
                     {.scheduler = scheduler}, {.workers = 8, .curve = troubled_curve}));
  const TrialTable& trials = run.controller().trials();
  while (run.step()) {
    EXPECT_LE(trials.workers(), concurrency);
  }
  EXPECT_EQ(trials.size(), samples);
  EXPECT_EQ(trials.live(), 0);
  const auto& hyperband = dynamic_cast<const HyperBand&>(*scheduler);
  EXPECT_TRUE(hyperband.brackets().empty());
  return hyperband.num_opened();
}

TEST(Brackets, P2_CloseAtEverySizeAndConcurrency) {
  for (const char* name : {"hyperband", "hb_bohb"}) {
    for (const int max_t : {9, 10, 81}) {
      for (const int factor : {2, 3}) {
        const Map options{{"time_attr", "time"}, {"max_t", max_t}, {"reduction_factor", factor}};
        for (const int samples : {1, 5, 28}) {
          SCOPED_TRACE(::testing::Message()
                       << name << " " << max_t << " " << factor << " " << samples);
          // Whether a failed trial's slot in its bracket is filled again depends on timing.
          EXPECT_NEAR(run_to_the_end(name, options, samples, 1),
                      run_to_the_end(name, options, samples, 3), 1);
        }
      }
    }
  }
}

// Proposes a trial only once the one before has reported, as a slow searcher does.
class SlowSource final : public Source {
 public:
  void prepare(const Context& context) override { total_ = context.num_samples; }
  [[nodiscard]] std::optional<std::int64_t> total() const override { return total_; }
  [[nodiscard]] bool is_adaptive() const override { return true; }
  Answer propose(TrialId trial, const std::string& /*trial_id*/) override {
    if (trial == total_) {
      return Exhausted{};
    }
    return trial <= heard_ + 1 ? Answer(Proposal{}) : Answer(Wait{});
  }
  void adopt(TrialId /*trial*/, const std::string& /*id*/, const Proposal& /*proposal*/) override {}
  void on_result(TrialId trial, const Map& /*result*/,
                 const std::optional<Fidelity>& /*fidelity*/) override {
    heard_ = std::max(heard_, trial);
  }
  void on_end(TrialId trial, Observation::State /*state*/, const Map& result) override {
    on_result(trial, result, std::nullopt);
  }
  [[nodiscard]] Map describe() const override { return {{"name", "slow"}}; }
  [[nodiscard]] Value save() const override { return {}; }
  bool load(const Value& /*state*/) override { return true; }

 private:
  std::optional<std::int64_t> total_;
  TrialId heard_ = -1;
};

std::int64_t total_steps(const char* name, int max_t, int samples, std::int64_t workers,
                         bool has_stop, std::shared_ptr<Source> source = nullptr) {
  Settings settings{
      .saving = Saving::kOnRequest, .objectives = {{"score", Mode::kMax}}, .num_samples = samples};
  if (has_stop) {
    settings.stop = {{"training_iteration", static_cast<double>(max_t)}};
  }
  std::map<TrialId, std::int64_t> lengths;
  const auto curve = [&](TrialId trial, const Map& /*config*/, std::int64_t iteration) {
    lengths[trial] = iteration;
    return SimulatedStep{.metrics = {{"score", (trial * 7) % 211}}};
  };
  Run(simulation(settings, {std::move(source), make_scheduler(name, {{"max_t", max_t}})},
                 {.workers = workers, .curve = curve}))
      .finish();
  std::int64_t steps = 0;
  for (const auto& [trial, length] : lengths) {
    steps += length;
  }
  return steps;
}

// With max_t=9, a band of 3, 5 and 9 trials takes 27, 27 and 21 steps.
TEST(Brackets, TotalStepsDependOnNeitherSlotsNorStopNorTheSearchersSpeed) {
  for (const char* name : {"hyperband", "hb_bohb"}) {
    for (const std::int64_t workers : {1, 2, 7}) {
      for (const bool has_stop : {false, true}) {
        SCOPED_TRACE(::testing::Message() << name << " " << workers << " " << has_stop);
        EXPECT_EQ(total_steps(name, 9, 3 * 17, workers, has_stop), 3 * 75);
        EXPECT_EQ(total_steps(name, 9, 3 * 17, workers, has_stop, std::make_shared<SlowSource>()),
                  3 * 75);
      }
    }
  }
}

TEST(Brackets, RayTunesExampleTakesAsManyStepsAsThere) {
  EXPECT_EQ(total_steps("hyperband", 200, 200, 2, true), 7883);
}

}  // namespace
}  // namespace tunewright
