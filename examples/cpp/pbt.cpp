// Population based training of noisy gradient descent, whose best step size shrinks as it closes
// in: no single learning rate does as well as a schedule.

#include <tunewright/tunewright.h>

#include <fstream>
#include <iostream>
#include <random>

namespace {

void descend(tunewright::TrialContext& trial) {
  double x = 100;
  unsigned epoch = 0;
  if (const std::optional<std::string> folder = trial.checkpoint()) {
    std::ifstream(*folder + "/state") >> x >> epoch;
  }
  while (true) {
    std::mt19937 generator(++epoch);
    std::normal_distribution<double> noise;
    double loss = 0;
    for (int batch = 0; batch < 20; ++batch) {
      x -= trial["lr"].as_double() * (x + noise(generator));
      loss += x * x / 20;
    }
    trial.report({{"loss", loss}}, [&](const std::string& folder) {
      std::ofstream(folder + "/state") << x << " " << epoch;
    });
  }
}

}  // namespace

int main() {
  using namespace tunewright;
  const Space rate = loguniform(1e-3, 1);
  const Results results = tune(
      descend, {{"lr", rate}},
      {.directory = "pbt_results",
       .objectives = {{"loss", Mode::kMin}},
       .num_samples = 8,
       .scheduler = make_scheduler("pbt", {{"time_attr", "training_iteration"},
                                           {"perturbation_interval", 2},
                                           {"hyperparam_mutations", Map{{"lr", rate.describe()}}}}),
       .seed = 0,
       .stop = {{"training_iteration", 20}},
       .keep_checkpoints = 1});
  const TrialResult best = results.best();
  std::cout << "loss " << best.metrics["loss"].as_double() << " with a last learning rate of "
            << best.config["lr"].as_double() << "\n";
}
