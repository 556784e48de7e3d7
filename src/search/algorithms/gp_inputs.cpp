#include "search/algorithms/gp_inputs.h"

#include <cmath>

namespace tunewright {
namespace {

// Distances grow with the root of the dimension, and so do length scales (Hvarfner et al. 2024).
constexpr double kLengthPerRootDimension = 0.5;
constexpr double kLengthDeviation = 1;
constexpr double kVarianceDeviation = 2;
// Length scales of choices, relative to a number's. Most of what is learnt under one option holds
// under another, and more still if their order already accounts for the difference.
constexpr double kChoiceExtent = 3;
constexpr double kOrderedChoiceExtent = 6;
constexpr double kTypicalNoise = 1e-4;
constexpr double kExpectedNoise = 0.02;  // where the user has said that there is some
constexpr double kLeastNoise = 1e-8;

}  // namespace

std::vector<double> GpInputs::at(EncodedPoint encoded) const {
  for (const std::size_t axis : domain_->ordered_axes()) {
    const double coordinate = encoded[axis];
    encoded.push_back(
        std::isnan(coordinate) ? -1 : static_cast<double>(domain_->rank_at(axis, coordinate)));
  }
  for (std::size_t axis = 0; axis < domain_->size(); ++axis) {
    if (std::isnan(encoded[axis])) {
      encoded[axis] = (*domain_)[axis].choices > 0 ? -1 : 0.5;
    }
  }
  encoded.resize(size());
  return encoded;
}

std::vector<Prior> GpInputs::priors(const Box& box, bool is_noisy) const {
  const std::size_t axes = domain_->size();
  const double length = kLengthPerRootDimension * std::sqrt(static_cast<double>(axes));
  std::vector<Prior> priors;
  for (std::size_t input = 0; input < size(); ++input) {
    double extent = 1;
    if (input < axes) {
      extent = (*domain_)[input].choices == 0 ? box.high[input] - box.low[input] : kChoiceExtent;
    } else if (input < axes + domain_->ordered_axes().size()) {
      extent = kOrderedChoiceExtent;
    }
    const double centre = std::log(length * extent);
    priors.push_back({centre, kLengthDeviation, centre - 5, centre + 6});
  }
  priors.push_back({0, kVarianceDeviation, -5, 9});
  priors.push_back(is_noisy ? Prior{std::log(kExpectedNoise), 1.5, std::log(kLeastNoise), 0.5}
                            : Prior{std::log(kTypicalNoise), 3, std::log(kLeastNoise), 0.5});
  return priors;
}

}  // namespace tunewright
