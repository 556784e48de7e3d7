#include <cmath>
#include <vector>

#include "search/numerics/kernel.h"

namespace tunewright {
namespace {

class Matern final : public Kernel {
 public:
  explicit Matern(std::span<const double> parameters) : variance_(std::exp(parameters.back())) {
    for (const double log_length : parameters.first(parameters.size() - 1)) {
      weights_.push_back(std::exp(-2 * log_length));
    }
    sums_.resize(weights_.size());
  }

  [[nodiscard]] double variance() const override { return variance_; }

  void covariances(std::span<const double> x, simd::Columns points,
                   std::span<double> covariances) const override {
    simd::squared_distances(points, x, weights_, covariances);
    simd::matern(variance_, covariances);
  }

  void add_parameter_gradient(std::span<const double> x, simd::Columns points,
                              std::span<const double> factors,
                              std::span<double> gradient) const override {
    gradient[weights_.size()] += compute_slopes(x, points, factors);
    simd::sum_squared_gaps(points, x, slopes_, sums_);
    for (std::size_t axis = 0; axis < weights_.size(); ++axis) {
      gradient[axis] -= 2 * weights_[axis] * sums_[axis];
    }
  }

  void input_gradient(std::span<const double> x, simd::Columns points,
                      std::span<const double> factors, std::span<double> gradient) const override {
    compute_slopes(x, points, factors);
    simd::sum_gaps(points, x, slopes_, gradient);
    for (std::size_t axis = 0; axis < weights_.size(); ++axis) {
      gradient[axis] *= 2 * weights_[axis];
    }
  }

 private:
  double compute_slopes(std::span<const double> x, simd::Columns points,
                        std::span<const double> factors) const {
    slopes_.resize(factors.size());
    simd::squared_distances(points, x, weights_, slopes_);
    return simd::matern_slopes(variance_, factors, slopes_);
  }

  double variance_;
  std::vector<double> weights_;  // inverse squared length scales
  // Scratch space.
  mutable std::vector<double> slopes_;
  mutable std::vector<double> sums_;
};

}  // namespace

std::unique_ptr<Kernel> make_matern(std::span<const double> parameters) {
  return std::make_unique<Matern>(parameters);
}

}  // namespace tunewright
