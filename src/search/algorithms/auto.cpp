// Picks searchers from the problem alone. The switch between them depends on the trial count, never
// on timings, so that runs are repeatable.
#include <algorithm>
#include <string>

#include "search/algorithms/algorithms.h"
#include "search/registry.h"

namespace tunewright {
namespace {

// The Gaussian process is the most sample-efficient, but its cost is cubic in the number of trials.
constexpr TrialId kGpTrials = 300;
// The second searcher needs a few hundred trials to pay off, so a smaller budget stays with the GP.
constexpr std::int64_t kLeastBudgetToSwitch = 500;
constexpr std::size_t kMostGpParameters = 60;
constexpr double kMostGpChoices = 50;
constexpr std::size_t kMostGpObjectives = 3;

struct Strategy {
  std::string first;
  std::string then;  // from trial kGpTrials on, unless empty
};

Strategy strategy_for(const Problem& problem) {
  double choices = 0;  // the options that have no order
  bool has_choices = false;
  bool has_conditions = false;
  for (const Parameter& parameter : problem.parameters) {
    const bool is_choice = parameter.kind == Parameter::Kind::kCategorical;
    has_choices |= is_choice;
    choices += is_choice && parameter.order.empty() ? parameter.high + 1 : 0;
    has_conditions |= parameter.condition.has_value();
  }
  if (problem.parameters.size() > kMostGpParameters || choices > kMostGpChoices ||
      problem.objectives > kMostGpObjectives) {
    return {"tpe"};
  }
  if (problem.budget && *problem.budget < kLeastBudgetToSwitch) {
    return {"gp"};
  }
  if (problem.objectives > 1) {
    return {"gp", "nsga2"};
  }
  const bool suits_cmaes = !has_choices && !has_conditions && !problem.early_stopping &&
                           problem.result_constraints == 0 && problem.parameters.size() > 1;
  return {"gp", suits_cmaes ? "cmaes" : "tpe"};
}

class Auto final : public Searcher {
 public:
  void prepare(const Problem& problem) override {
    strategy_ = strategy_for(problem);
    first_ = make_searcher(strategy_.first);
    first_->prepare(problem);
    if (!strategy_.then.empty()) {
      then_ =
          strategy_.then == "cmaes" ? make_cmaes_from(kGpTrials) : make_searcher(strategy_.then);
      then_->prepare(problem);
    }
  }

  void observe(const Observation& observation) override {
    if (!then_ || observation.trial < kGpTrials) {
      first_->observe(observation);
    }
    // By its turn, the run's own trials say more than another experiment's.
    if (then_ && observation.experiment == 0) {
      then_->observe(observation);
    }
  }

  std::optional<Suggestion> suggest(TrialId trial) override {
    return (then_ && trial >= kGpTrials ? then_ : first_)->suggest(trial);
  }

  [[nodiscard]] Map describe() const override {
    Map description{{"name", "auto"}};
    if (first_) {
      const std::string continuation =
          ", then " + strategy_.then + " from trial " + std::to_string(kGpTrials);
      description.set("chosen", strategy_.first + (then_ ? continuation : ""));
    }
    return description;
  }

 private:
  Strategy strategy_;
  std::unique_ptr<Searcher> first_;
  std::unique_ptr<Searcher> then_;
};

}  // namespace

std::unique_ptr<Searcher> make_auto(OptionReader& options) {
  options.take("chosen");  // written by describe() for information; prepare decides again
  return std::make_unique<Auto>();
}

}  // namespace tunewright
