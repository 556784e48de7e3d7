#include "driver/warm_start.h"

#include "analysis/experiment.h"
#include "search/outcome.h"

namespace tunewright {

std::vector<Evaluated> read_evaluated(const std::string& experiment_path) {
  const Experiment experiment(experiment_path);
  std::vector<Evaluated> trials;
  for (TrialId number = 0; number < experiment.size(); ++number) {
    const Observation::State state = observed_as(experiment.reason(number));
    if (state == Observation::State::kAbandoned) {
      continue;
    }
    Trial trial = experiment.trial(number);
    Map result = trial.latest_metrics();
    trials.push_back({std::move(trial.plan.config), std::move(result), state});
  }
  return trials;
}

}  // namespace tunewright
