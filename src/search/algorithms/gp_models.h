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
  std::size_t outcomes = 0;  // how many outcomes the history had at the time of the fit

  [[nodiscard]] Value to_memo() const;
  // The history's latest fit that matches the problem, or else an empty fit.
  static GpFit latest(const History& history, const Problem& problem);
};

// The training data for one suggestion's models.
struct GpData {
  const Problem& problem;
  const Domain& domain;
  const History& history;
  std::vector<std::size_t> rows;  // with outcomes, best first
  Box box;                        // where the suggestion may lie

  // The model's input for a point. An inactive number is set to the middle of its range, and an
  // inactive choice to an extra choice; the parent's axis tells the branches apart. Under early
  // stopping, one more axis holds the trial's progress, so that an early loss is not taken for a
  // final one.
  [[nodiscard]] std::vector<double> input_at(EncodedPoint encoded) const;  // at full progress
  [[nodiscard]] Points inputs() const;                                     // one for each row
  [[nodiscard]] std::size_t input_size() const;
};

// One GP per objective, then one per constraint on results, which is met where its value is below
// 0. If `refit` is set, optimises the kernel parameters, starting from those in `fit`.
std::vector<GaussianProcess> build_models(const GpData& data, GpFit& fit, bool refit);

}  // namespace tunewright
