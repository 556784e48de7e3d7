#include <gtest/gtest.h>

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

}  // namespace
}  // namespace tunewright
