#pragma once

#include <span>
#include <vector>

#include "search/algorithms/gp_inputs.h"
#include "search/algorithms/history.h"
#include "search/numerics/gaussian_process.h"
#include "search/numerics/minimise.h"

namespace tunewright {

struct GpData;

// The kernel parameters of each model. They are stored with the trial for which they were fitted.
struct GpFit {
  std::vector<std::vector<double>> parameters;
  std::size_t outcomes = 0;  // how many outcomes the history had at the time of the fit

  bool operator==(const GpFit&) const = default;
  [[nodiscard]] Value to_memo() const;
  // The history's latest fit that matches the problem, or else an empty fit.
  static GpFit latest(const GpData& data);
};

// The training data for one suggestion's models.
struct GpData {
  const Problem& problem;
  const Domain& domain;
  const History& history;
  std::vector<std::size_t> rows;  // with outcomes, best first
  Box box;                        // where the suggestion may lie

  [[nodiscard]] GpInputs layout() const { return {domain, problem.early_stopping}; }
  [[nodiscard]] std::vector<double> input_at(EncodedPoint encoded) const {
    return layout().at(std::move(encoded));
  }
  [[nodiscard]] std::size_t input_size() const { return layout().size(); }
  [[nodiscard]] Points inputs() const;  // one for each row
};

// One GP per objective, then one per constraint on results, which is met where its value is below
// 0. If `refit` is set, optimises the kernel parameters, starting from those in `fit`.
std::vector<GaussianProcess> build_models(const GpData& data, GpFit& fit, bool refit);

}  // namespace tunewright
