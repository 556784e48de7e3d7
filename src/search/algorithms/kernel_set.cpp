#include "search/algorithms/kernel_set.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tunewright {

void KernelSet::add(const EncodedPoint& centre, double weight) {
  density_.set(centres_.size(), centre, weight);
  centres_.push_back(&centre);
  weights_.push_back(weight);
  running_weights_.push_back(weight + (running_weights_.empty() ? 0 : running_weights_.back()));
}

KernelSet::Moments KernelSet::moments(std::size_t axis) const {
  double total = 0;
  double sum = 0;
  double squares = 0;
  double count = 0;
  for (std::size_t index = 0; index < centres_.size(); ++index) {
    const double coordinate = (*centres_[index])[axis];
    if (!std::isnan(coordinate)) {
      total += weights_[index];
      sum += weights_[index] * coordinate;
      squares += weights_[index] * coordinate * coordinate;
      ++count;
    }
  }
  if (count == 0) {
    return {};
  }
  const double mean = sum / total;
  return {mean, std::sqrt(std::max((squares / total) - (mean * mean), 0.0)), count};
}

const EncodedPoint* KernelSet::draw_centre(Rng& rng) const {
  const double total = running_weights_.empty() ? 0 : running_weights_.back();
  const auto found = std::ranges::upper_bound(running_weights_, rng.uniform(0, total + 1));
  return found == running_weights_.end() ? nullptr : centres_[found - running_weights_.begin()];
}

std::vector<double> KernelSet::draw(std::size_t count, std::span<const Bandwidth> bandwidths,
                                    Rng& rng) const {
  const std::size_t size = domain_->size();
  // Snapping draws whatever is still NaN uniformly.
  std::vector<double> encoded_points(count * size, std::numeric_limits<double>::quiet_NaN());
  for (std::size_t index = 0; index < count; ++index) {
    const std::span<double> encoded(&encoded_points[index * size], size);
    const EncodedPoint* centre = draw_centre(rng);
    for (std::size_t axis = 0; centre != nullptr && axis < size; ++axis) {
      const Bandwidth& bandwidth = bandwidths[axis];
      if (bandwidth.choices == 0) {
        encoded[axis] = (*centre)[axis] + (bandwidth.width * rng.normal());
      } else if (!rng.chance(bandwidth.width)) {
        encoded[axis] = (*centre)[axis];
      }
    }
    domain_->snap(encoded, rng);
  }
  return encoded_points;
}

}  // namespace tunewright
