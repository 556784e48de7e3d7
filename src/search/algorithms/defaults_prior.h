#pragma once

#include <span>

#include "search/algorithms/history.h"

namespace tunewright {

// The belief that good points lie near the parameters' defaults, as in piBO (Hvarfner et al. 2022).
class DefaultsPrior {
 public:
  DefaultsPrior() = default;
  explicit DefaultsPrior(const Domain& domain);

  [[nodiscard]] bool empty() const { return axes_.empty(); }
  // From 1 down to 0, as a growing share of the trials beats the defaults, which are trial 0.
  [[nodiscard]] double trust(const History& history) const;
  // Moves the coordinates that have a default near to it.
  void draw(EncodedPoint& encoded, Rng& rng) const;
  // Up to a constant. `input` begins with the axes. Sets the gradient, unless it is empty.
  double log_density(std::span<const double> input, std::span<double> gradient) const;

 private:
  struct Axis {
    std::size_t index;
    double centre;
    bool is_choice;
  };

  std::vector<Axis> axes_;
};

}  // namespace tunewright
