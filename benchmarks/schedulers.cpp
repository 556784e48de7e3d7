// Runs every scheduler under the real controller, on simulated workers.
//
//   schedulers_benchmark                      all of it; fails if a target is missed
//   schedulers_benchmark NAME N [WORKERS]     one case with N trials, for a profiler
//
// The engine's time is CPU time. The scheduler's own is wall time, and needs an idle machine.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/random.h"
#include "engine/simulation.h"
#include "tunewright/policies.h"

namespace tunewright {
namespace {

constexpr double kMostGrowth = 2;
constexpr double kMostSecondsForAMillion = 60;

struct Case {
  std::string label;
  std::string scheduler;
  std::string options;
  std::int64_t iterations;  // at which a trial ends by itself
};

std::vector<Case> cases() {
  const std::string pbt = R"("perturbation_interval": 2, "hyperparam_mutations":
      {"x": {"$": "uniform", "lower": 0.0, "upper": 1.0}})";
  return {
      {"fifo", "fifo", "", 4},
      {"median", "median_stopping_rule", R"("grace_period": 1)", 8},
      {"asha", "asha", R"("max_t": 100)", 100},
      {"hyperband", "hyperband", R"("max_t": 27)", 27},
      {"bohb", "hb_bohb", R"("max_t": 27)", 27},
      {"pbt", "pbt", pbt, 7},
      {"pbt-synch", "pbt", pbt + R"(, "synch": true)", 7},
      // An exploit costs a GP's proposal, so few members are replaced.
      {"pb2", "pb2", R"("perturbation_interval": 2, "quantile_fraction": 0.005,
          "hyperparam_bounds": {"x": [0, 1]})",
       7},
  };
}

// Adds up the time that a scheduler spends in its calls.
class Timed final : public Scheduler {
 public:
  explicit Timed(std::unique_ptr<Scheduler> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] double seconds() const { return spent_.count(); }
  [[nodiscard]] Traits traits() const override { return inner_->traits(); }
  [[nodiscard]] Map describe() const override { return inner_->describe(); }
  void prepare(const std::optional<Objective>& objective, std::uint64_t seed) override {
    inner_->prepare(objective, seed);
  }
  Effects on_add(const TrialView& view, TrialId trial) override {
    return timed([&] { return inner_->on_add(view, trial); });
  }
  Verdict on_result(const TrialView& view, TrialId trial, const Map& result) override {
    return timed([&] { return inner_->on_result(view, trial, result); });
  }
  Effects on_complete(const TrialView& view, TrialId trial, const Map& result) override {
    return timed([&] { return inner_->on_complete(view, trial, result); });
  }
  Effects on_error(const TrialView& view, TrialId trial) override {
    return timed([&] { return inner_->on_error(view, trial); });
  }
  Effects on_remove(const TrialView& view, TrialId trial) override {
    return timed([&] { return inner_->on_remove(view, trial); });
  }
  Choice choose(const TrialView& view) override {
    return timed([&] { return inner_->choose(view); });
  }

 private:
  template <typename Call>
  std::invoke_result_t<Call> timed(const Call& call) {
    const auto start = std::chrono::steady_clock::now();
    auto answer = call();
    spent_ += std::chrono::steady_clock::now() - start;
    return answer;
  }

  std::unique_ptr<Scheduler> inner_;
  std::chrono::duration<double> spent_{};
};

// Each trial rises towards a level of its own, with noise, and takes 0.5 to 1.5 s a step.
SimulatedStep learn(TrialId trial, std::int64_t iteration) {
  Rng own(0, static_cast<std::uint64_t>(trial));
  Rng noise(own(), static_cast<std::uint64_t>(iteration));
  const double level = own.uniform() * (1 - (0.5 / static_cast<double>(iteration)));
  return {.seconds = noise.uniform(0.5, 1.5),
          .metrics = {{"score", level + (0.05 * noise.normal())}}};
}

struct Cost {
  std::int64_t results = 0;
  double cpu_s = 0;
  double scheduler_s = 0;

  [[nodiscard]] double engine_us() const { return 1e6 * cpu_s / static_cast<double>(results); }
  [[nodiscard]] double scheduler_us() const {
    return 1e6 * scheduler_s / static_cast<double>(results);
  }
};

Cost simulate(const Case& given, std::int64_t trials, std::int64_t workers) {
  Map options = parse_json("{" + given.options + "}").as_map();
  if (!options.empty()) {
    options.set("time_attr", "training_iteration");
  }
  const auto scheduler = std::make_shared<Timed>(make_scheduler(given.scheduler, options));
  Cost cost;
  const Curve curve = [&](TrialId trial, const Map& /*config*/, std::int64_t iteration) {
    ++cost.results;
    return learn(trial, iteration);
  };
  const Settings settings{.saving = Saving::kOnRequest,
                          .objectives = {{"score", Mode::kMax}},
                          .num_samples = trials,
                          .stop = {{"training_iteration", static_cast<double>(given.iterations)}},
                          .retention = {.per_trial = 1}};
  const std::clock_t start = std::clock();
  Run run(simulation(settings, {.scheduler = scheduler},
                     {.workers = workers, .curve = curve, .save_s = 0.1, .stop_s = 0.1}));
  run.finish();
  cost.cpu_s = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  cost.scheduler_s = scheduler->seconds();
  if (std::cmp_not_equal(run.controller().trials().count(Status::kTerminated), trials)) {
    throw Error(given.label + " did not end every trial");
  }
  return cost;
}

Case named(std::string_view label) {
  const std::vector<Case> all = cases();
  const auto found = std::ranges::find(all, label, &Case::label);
  if (found == all.end()) {
    throw InvalidArgument(fmt::format("there is no case '{}'", label));
  }
  return *found;
}

bool compare_sizes() {
  fmt::print("Microseconds per result on 100 workers, at 10,000 and 100,000 trials\n");
  fmt::print("{:<12}{:>26}{:>26}\n", "", "whole engine", "scheduler alone");
  bool holds = true;
  for (const Case& each : cases()) {
    const Cost small = simulate(each, 10'000, 100);
    const Cost large = simulate(each, 100'000, 100);
    const double growth = large.engine_us() / small.engine_us();
    fmt::print("{:<12}{:>10.2f}{:>8.2f}{:>7.2f}x{:>10.2f}{:>8.2f}{:>7.2f}x\n", each.label,
               small.engine_us(), large.engine_us(), growth, small.scheduler_us(),
               large.scheduler_us(), large.scheduler_us() / small.scheduler_us());
    std::fflush(stdout);
    holds = holds && growth <= kMostGrowth;
  }
  return holds;
}

bool run_a_million() {
  const Cost cost = simulate(named("asha"), 1'000'000, 1'000);
  fmt::print("ASHA, 1,000,000 trials on 1,000 workers: {} results in {:.1f} s of CPU time\n",
             cost.results, cost.cpu_s);
  return cost.cpu_s < kMostSecondsForAMillion;
}

int run(const std::vector<std::string>& arguments) {
  if (arguments.size() >= 2) {
    const std::int64_t workers = arguments.size() > 2 ? std::stoll(arguments[2]) : 100;
    const Cost cost = simulate(named(arguments[0]), std::stoll(arguments[1]), workers);
    fmt::print("{} results: {:.2f} us each, {:.2f} of them in the scheduler\n", cost.results,
               cost.engine_us(), cost.scheduler_us());
    return 0;
  }
  const bool scales = compare_sizes();
  return run_a_million() && scales ? 0 : 1;
}

}  // namespace
}  // namespace tunewright

int main(int argc, char** argv) try {
  return tunewright::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
