#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "rig.h"
#include "search/algorithms/candidates.h"
#include "search/algorithms/gp_acquisition.h"

namespace tunewright::rig {
namespace {

// The trials lie around a valley's floor at 0.1, and nothing is known beyond 0.25.
TEST(Acquisition, WithAMarginPrefersTheUnknownToASmallSureGain) {
  const Problem problem = unit_cube(1);
  const Domain domain(problem.parameters);
  History history;
  TrialId trial = 0;
  for (const double x : {0.0, 0.03, 0.06, 0.14, 0.17, 0.2, 0.25}) {
    const double loss = -std::cos(20 * (x - 0.1));
    history.record({.trial = trial++, .state = State::kCompleted, .point = {x}, .losses = {loss}},
                   problem, domain);
  }
  const GpData data{problem, domain, history, history.ranked_sample(100), whole_box(domain)};
  const auto lead_of_the_floor = [&](double margin) {
    GpFit fit;
    const Preferences none;
    const Acquisition acquisition(data, build_models(data, fit, true), margin, none);
    std::vector<double> gradient(1);
    return acquisition.at(std::vector{0.1}, gradient) - acquisition.at(std::vector{0.9}, gradient);
  };
  EXPECT_GT(lead_of_the_floor(0), 0);
  EXPECT_LT(lead_of_the_floor(1), 0);
}

}  // namespace
}  // namespace tunewright::rig
