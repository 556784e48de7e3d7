#pragma once

#include <memory>
#include <span>

#include "search/numerics/simd.h"

namespace tunewright {

// A stationary covariance function with its parameters fixed. Each call concerns `x` and as many of
// `points` as there are outputs or factors.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // k(x, x).
  [[nodiscard]] virtual double variance() const = 0;
  // covariances[i] = k(x, point i).
  virtual void covariances(std::span<const double> x, simd::Columns points,
                           std::span<double> covariances) const = 0;
  // Adds to `gradient` that of the sum of factors[i] * k(x, point i) by the kernel's parameters.
  virtual void add_parameter_gradient(std::span<const double> x, simd::Columns points,
                                      std::span<const double> factors,
                                      std::span<double> gradient) const = 0;
  // Sets `gradient` to that of the same sum by `x`.
  virtual void input_gradient(std::span<const double> x, simd::Columns points,
                              std::span<const double> factors,
                              std::span<double> gradient) const = 0;
};

// Matern 5/2. The parameters are the logs of one length scale per dimension, then of the variance.
// A gap counts as at most 1, so numbers lie in [0, 1] and a choice is given by its index.
std::unique_ptr<Kernel> make_matern(std::span<const double> parameters);

}  // namespace tunewright
