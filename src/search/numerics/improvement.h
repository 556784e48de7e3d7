#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "search/numerics/gaussian_process.h"

namespace tunewright {

// The value of a function of a prediction, and its derivatives with respect to the mean and the
// variance.
struct ValueAndGradient {
  double value = 0;
  double by_mean = 0;
  double by_variance = 0;
};

// These two logs stay finite, with a non-zero gradient, where the plain value underflows (Ament et
// al. 2023).
ValueAndGradient log_expected_improvement(const Prediction& prediction, double level);
ValueAndGradient log_probability_below(const Prediction& prediction, double level);

// The losses that would improve on a Pareto front, as disjoint boxes. With one objective this is
// all that lies below the best loss, and the expected gain is the expected improvement.
class ImprovementRegion {
 public:
  // Only losses below `reference` in every objective count.
  ImprovementRegion(std::vector<std::vector<double>> front, const std::vector<double>& reference);

  // The log of the expected gain in hypervolume, exact for one independent prediction per
  // objective. Sets each objective's derivatives in `slopes`.
  double log_expected_gain(std::span<const Prediction> predictions,
                           std::span<ValueAndGradient> slopes) const;

 private:
  // Indices into one objective's levels, of which the first is minus infinity.
  struct Side {
    std::size_t from;
    std::size_t to;
  };
  using Cell = std::vector<Side>;

  void remove_dominated_by(const std::vector<double>& point);

  std::vector<std::vector<double>> levels_;  // by objective, ascending
  std::vector<Cell> cells_;
};

}  // namespace tunewright
