// Picks searchers from the problem alone. It counts and never times, so that runs repeat.
#include <algorithm>
#include <string>

#include "search/algorithms/algorithms.h"
#include "search/registry.h"

namespace tunewright {
namespace {

// The Gaussian process finds most per trial, but its cost grows with the cube of the trials.
constexpr TrialId kGpTrials = 300;
// Its successor needs about as many again to pay off. With a smaller budget it never takes over.
constexpr std::int64_t kLeastBudgetToSwitch = 500;
constexpr std::size_t kMostGpParameters = 60;
constexpr double kMostGpChoices = 50;
constexpr std::size_t kMostGpObjectives = 3;

struct Strategy {
  std::string first;
  std::string then;  // from trial kGpTrials on, unless empty
};

Strategy plan_for(const Problem& problem) {
  double choices = 0;
  bool has_conditions = false;
  for (const Parameter& parameter : problem.parameters) {
    choices += parameter.kind == Parameter::Kind::kCategorical ? parameter.high + 1 : 0;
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
  const bool suits_cmaes = choices == 0 && !has_conditions && !problem.early_stopping &&
                           problem.result_constraints == 0 && problem.parameters.size() > 1;
  return {"gp", suits_cmaes ? "cmaes" : "tpe"};
}

class Auto final : public Searcher {
 public:
  void prepare(const Problem& problem) override {
    plan_ = plan_for(problem);
    first_ = make_searcher(plan_.first);
    first_->prepare(problem);
    if (!plan_.then.empty()) {
      then_ = plan_.then == "cmaes" ? make_cmaes_from(kGpTrials) : make_searcher(plan_.then);
      then_->prepare(problem);
    }
  }

  void observe(const Observation& observation) override {
    if (!then_ || observation.trial < kGpTrials) {
      first_->observe(observation);
    }
    if (then_) {
      then_->observe(observation);
    }
  }

  std::optional<Suggestion> suggest(TrialId trial) override {
    return (then_ && trial >= kGpTrials ? then_ : first_)->suggest(trial);
  }

  [[nodiscard]] Map describe() const override {
    Map description{{"name", "auto"}};
    if (first_) {
      const std::string sequel =
          ", then " + plan_.then + " from trial " + std::to_string(kGpTrials);
      description.set("chosen", plan_.first + (then_ ? sequel : ""));
    }
    return description;
  }

 private:
  Strategy plan_;
  std::unique_ptr<Searcher> first_;
  std::unique_ptr<Searcher> then_;
};

}  // namespace

std::unique_ptr<Searcher> make_auto(OptionReader& options) {
  options.take("chosen");  // a record, not a setting: prepare decides again
  return std::make_unique<Auto>();
}

}  // namespace tunewright
