#pragma once

#include <span>
#include <vector>

#include "search/algorithms/history.h"
#include "search/numerics/gaussian_process.h"
#include "search/numerics/minimise.h"

namespace tunewright {

// The kernel parameters of each model. They are stored with the trial for which they were fitted.
struct GpFit {
  std::vector<std::vector<double>> parameters;
  std::size_t outcomes = 0;  // how many the history had

  [[nodiscard]] Value to_memo() const;
  // The latest in the history that suits the problem, or one without parameters.
  static GpFit latest(const History& history, const Problem& problem);
};

// What the models of one suggestion learn from.
struct GpData {
  const Problem& problem;
  const Domain& domain;
  const History& history;
  std::vector<std::size_t> rows;  // with outcomes, best first
  Box box;                        // where the suggestion may lie

  // A place as a Gaussian process takes it: an inactive number at its middle, an inactive choice as
  // a choice of its own. The parent's axis tells the branches apart. Under early stopping one more
  // axis says how far a trial came, so that an early loss is not taken for a final one.
  [[nodiscard]] std::vector<double> input_at(Place place) const;  // of a trial that ran to its end
  [[nodiscard]] Points inputs() const;                            // of the rows
  [[nodiscard]] std::size_t input_size() const;
};

// One process per objective, then one per constraint on results, which is met where it is below 0.
// Fits the kernel parameters anew if `refit`, starting from those that `fit` has.
std::vector<GaussianProcess> build_models(const GpData& data, GpFit& fit, bool refit);

}  // namespace tunewright
