#pragma once

#include <memory>
#include <span>

#include "search/numerics/simd.h"

namespace tunewright {

// A stationary covariance function with fixed parameters. Each call pairs `x` with the first n of
// `points`, where n is the number of outputs or factors.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // k(x, x).
  [[nodiscard]] virtual double variance() const = 0;
  // covariances[i] = k(x, point i).
  virtual void covariances(std::span<const double> x, simd::Columns points,
                           std::span<double> covariances) const = 0;
  // Adds to `gradient` the gradient of the sum of factors[i] * k(x, point i) with respect to the
  // kernel's parameters.
  virtual void add_parameter_gradient(std::span<const double> x, simd::Columns points,
                                      std::span<const double> factors,
                                      std::span<double> gradient) const = 0;
  // Sets `gradient` to the gradient of the same sum with respect to `x`.
  virtual void input_gradient(std::span<const double> x, simd::Columns points,
                              std::span<const double> factors,
                              std::span<double> gradient) const = 0;
};

// Matern 5/2. The parameters are the logs of one length scale per dimension, then of the variance.
// Distances along an axis are capped at 1, so numbers must lie in [0, 1], and a choice can be given
// by its index.
std::unique_ptr<Kernel> make_matern(std::span<const double> parameters);

}  // namespace tunewright
