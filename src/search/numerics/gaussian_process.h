#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "search/numerics/kernel.h"
#include "search/numerics/points.h"

namespace tunewright {

// Makes a kernel from its parameters, as make_matern does.
using KernelFamily = std::function<std::unique_ptr<Kernel>(std::span<const double>)>;

// The posterior of the function's value at a point, without the noise.
struct Prediction {
  double mean = 0;
  double variance = 0;  // above 0
};

// Gaussian process regression (Rasmussen and Williams 2006, chapters 2 and 5) around the constant
// mean that fits best. A process and its copies are for one thread at a time.
class GaussianProcess {
 public:
  // `parameters` are the kernel's, then the log of the noise variance. O(n^3).
  GaussianProcess(const KernelFamily& family, std::span<const double> parameters, Points inputs,
                  std::span<const double> targets);

  // Replaces the targets, one per input. O(n^2), since the factorisation is kept.
  void set_targets(std::span<const double> targets);
  // Conditions on a point at its predicted mean, which lowers the variance around it and leaves the
  // mean unchanged. Afterwards the targets and the likelihood are invalid. O(n^2).
  void add_pending(std::span<const double> x);
  // After add_pending: takes these values for all the pending points, in their order. O(n^2).
  void assume(std::span<const double> values);

  [[nodiscard]] Prediction predict(std::span<const double> x) const;
  // Also sets the gradients of the mean and the variance with respect to `x`.
  Prediction predict(std::span<const double> x, std::span<double> mean_gradient,
                     std::span<double> variance_gradient) const;
  // Several times faster per point than predicting them one at a time.
  [[nodiscard]] std::vector<Prediction> predict(const Points& points) const;
  // The mean alone, in O(n). Sets its gradient, unless `gradient` is empty.
  double mean_at(std::span<const double> x, std::span<double> gradient = {}) const;
  // For each input, the prediction of its target, noise included, from all the others. O(n^3).
  [[nodiscard]] std::vector<Prediction> leave_one_out() const;
  // The predicted mean at one of the inputs.
  [[nodiscard]] double fitted(std::size_t input) const;

  // The log marginal likelihood, and its gradient with respect to the parameters.
  [[nodiscard]] double log_likelihood() const;
  [[nodiscard]] std::vector<double> log_likelihood_gradient() const;
  // Element i is the log marginal likelihood of the inputs up to i alone. O(n^2).
  [[nodiscard]] std::vector<double> leading_log_likelihoods() const;
  // r' K^-1 r for the targets' residuals r: the part of the likelihood that depends on them.
  [[nodiscard]] double misfit() const { return misfit_; }

 private:
  void extend_factor(std::size_t input);
  // Leaves L^-1 k in `whitened`, for the covariances k of x with the inputs.
  Prediction predict_whitened(std::span<const double> x, std::vector<double>& whitened) const;
  [[nodiscard]] double remaining_variance(double explained) const;
  [[nodiscard]] std::vector<double> packed_inverse() const;

  std::shared_ptr<const Kernel> kernel_;
  std::size_t parameter_count_;
  double noise_;
  Points inputs_;
  std::vector<double> lower_;  // the Cholesky factor L of K, noise included, packed by rows
  std::vector<double> targets_;
  std::vector<double> weights_;  // K^-1 r
  double mean_ = 0;
  double misfit_ = 0;
};

// A normal prior on one parameter, within bounds.
struct Prior {
  double centre = 0;
  double deviation = 1;
  double low = 0;
  double high = 0;
};

// The maximum a posteriori parameters, by local search from `start` or, if that is empty, from the
// priors' centres. There is one prior per parameter, with that of the noise last.
std::vector<double> fit_parameters(const KernelFamily& family, const Points& inputs,
                                   std::span<const double> targets, std::span<const Prior> priors,
                                   std::span<const double> start = {});

}  // namespace tunewright
