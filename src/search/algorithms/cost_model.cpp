#include "search/algorithms/cost_model.h"

#include <cmath>
#include <memory>

#include "search/algorithms/candidates.h"
#include "search/algorithms/gp_inputs.h"
#include "search/numerics/improvement.h"

namespace tunewright {
namespace {

// Log costs are nearly linear in the axes, and span far more than standardised losses do.
constexpr double kCostLengthRatio = 2;
constexpr double kLogCostVariance = 1.5;
// A trial should take at most this share of what is left.
constexpr double kAffordableShare = 0.3;
// With more trials, each is a small part of the budget, and the model would cost more than it
// saves.
constexpr std::size_t kMostCostAwareTrials = 300;
constexpr std::size_t kLeastCosts = 2;
constexpr std::size_t kMostCosts = 48;

// The log of the probability that a point's log cost is below the limit.
Preferences::Term affordability(std::shared_ptr<const GaussianProcess> model, double limit) {
  return [model = std::move(model), limit](auto input, auto gradient) {
    if (gradient.empty()) {
      return log_probability_below(model->predict(input), limit).value;
    }
    std::vector<double> of_variance(gradient.size());
    const auto [value, by_mean, by_variance] =
        log_probability_below(model->predict(input, gradient, of_variance), limit);
    for (std::size_t axis = 0; axis < gradient.size(); ++axis) {
      gradient[axis] = (by_mean * gradient[axis]) + (by_variance * of_variance[axis]);
    }
    return value;
  };
}

}  // namespace

void prefer_cheap(Preferences& preferences, const Problem& problem, const Domain& domain,
                  const History& history) {
  if (!problem.spent_share || history.size() > kMostCostAwareTrials) {
    return;
  }
  const double spent = problem.spent_share();
  // Costs do not matter if the trials will run out well before the budget does.
  if (problem.budget &&
      2 * spent < static_cast<double>(history.size()) / static_cast<double>(*problem.budget)) {
    return;
  }
  const GpInputs layout(domain, problem.early_stopping);
  Points inputs(layout.size());
  std::vector<double> targets;
  // An even sample: the early trials cover the space, and the late ones where the search now is.
  const std::vector<std::size_t>& finished = history.finished();
  double total = 0;
  double longest = 1;
  for (const std::size_t row : finished) {
    total += history[row].cost;
    longest = std::max(longest, history[row].step);
  }
  const std::size_t count = std::min(finished.size(), kMostCosts);
  for (std::size_t index = 0; index < count; ++index) {
    const Row& row = history[finished[index * finished.size() / count]];
    if (row.cost > 0 && row.use == Row::Use::kScored) {
      inputs.add(layout.at(row.encoded));
      targets.push_back(
          std::log(row.cost / (problem.early_stopping ? std::max(row.step, 1.0) : 1)));
    }
  }
  if (targets.size() < kLeastCosts) {
    return;
  }
  std::vector<Prior> priors = layout.priors(whole_box(domain), true);
  for (Prior& length : std::span(priors).first(layout.size())) {
    length.centre += std::log(kCostLengthRatio);
  }
  priors[layout.size()].centre = kLogCostVariance;
  const auto model = std::make_shared<const GaussianProcess>(
      make_matern, fit_parameters(make_matern, inputs, targets, priors), inputs, targets);
  preferences.add(spent - 1,
                  [model](auto input, auto gradient) { return model->mean_at(input, gradient); });
  if (spent > 0 && spent < 1) {
    const auto workers = static_cast<double>(history.running().size() + 1);
    const double left = total / spent * (1 - spent) / (problem.early_stopping ? longest : workers);
    preferences.add(1, affordability(model, std::log(kAffordableShare * left)));
  }
}

}  // namespace tunewright
