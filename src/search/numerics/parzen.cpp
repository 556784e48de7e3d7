#include "search/numerics/parzen.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "search/numerics/simd.h"

namespace tunewright {
namespace {

constexpr float kLeftOut = 1e30F;  // stands for -log(0), without overflow
constexpr float kFarAway = -100;   // the coordinate of an inactive axis
constexpr float kOptionalCap = 8;  // an inactive axis counts as four deviations away
constexpr float kChoiceScale = 16;

struct Shape {
  simd::Axis axis;
  double log_peak;
  double log_uniform;
};

Shape shape_of(const Bandwidth& bandwidth) {
  if (bandwidth.choices > 0) {
    const auto choices = static_cast<double>(bandwidth.choices);
    const double other = bandwidth.width / choices;
    const double same = 1 - bandwidth.width + other;
    return {{kChoiceScale, static_cast<float>(std::log(same / other))},
            std::log(same),
            -std::log(choices)};
  }
  const double spread = std::numbers::sqrt2 * bandwidth.width;
  const float cap = bandwidth.optional ? kOptionalCap : std::numeric_limits<float>::infinity();
  return {{static_cast<float>(1 / spread), cap}, std::log(std::numbers::inv_sqrtpi / spread), 0};
}

double log_sum(double left, double right) {
  return std::max(left, right) + std::log1p(std::exp(-std::abs(left - right)));
}

}  // namespace

float& Parzen::cell(std::size_t kernel, std::size_t column) {
  const std::size_t block = kernel / simd::kBlockRows;
  const std::size_t start = ((block * (dimensions_ + 1)) + column) * simd::kBlockRows;
  return blocks_[start + (kernel % simd::kBlockRows)];
}

void Parzen::set(std::size_t kernel, std::span<const double> centre, double weight) {
  while (kernel >= weights_.size()) {
    weights_.resize(weights_.size() + simd::kBlockRows);
    blocks_.insert(blocks_.end(), simd::kBlockRows, kLeftOut);
    blocks_.insert(blocks_.end(), dimensions_ * simd::kBlockRows, 0);
  }
  for (std::size_t axis = 0; axis < dimensions_; ++axis) {
    cell(kernel, axis + 1) = std::isnan(centre[axis]) ? kFarAway : static_cast<float>(centre[axis]);
  }
  set_weight(kernel, weight);
}

void Parzen::set_weight(std::size_t kernel, double weight) {
  total_weight_ += weight - weights_[kernel];
  weights_[kernel] = weight;
  cell(kernel, 0) = weight > 0 ? static_cast<float>(-std::log(weight)) : kLeftOut;
}

std::vector<double> Parzen::log_densities(std::span<const Bandwidth> bandwidths,
                                          std::span<const double> queries) const {
  std::vector<Shape> shapes(dimensions_);
  std::vector<simd::Axis> axes(dimensions_);
  std::ranges::transform(bandwidths, shapes.begin(), shape_of);
  std::ranges::transform(shapes, axes.begin(), &Shape::axis);

  std::vector<double> densities(queries.size() / dimensions_);
  simd::log_kernel_sums(blocks_, axes, std::vector<float>(queries.begin(), queries.end()),
                        densities);
  const double log_total = std::log1p(total_weight_);
  for (std::size_t query = 0; query < densities.size(); ++query) {
    double log_peak = 0;
    double log_uniform = 0;
    for (std::size_t axis = 0; axis < dimensions_; ++axis) {
      if (!std::isnan(queries[(query * dimensions_) + axis])) {
        log_peak += shapes[axis].log_peak;
        log_uniform += shapes[axis].log_uniform;
      }
    }
    densities[query] = log_sum(densities[query] + log_peak, log_uniform) - log_total;
  }
  return densities;
}

}  // namespace tunewright
