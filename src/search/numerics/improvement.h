#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "search/numerics/gaussian_process.h"

namespace tunewright {

// A function of a prediction, with its derivatives.
struct Sloped {
  double value = 0;
  double by_mean = 0;
  double by_variance = 0;
};

// These two stay finite and keep a slope where the plain quantity underflows (Ament et al. 2023).
Sloped log_expected_improvement(const Prediction& prediction, double level);
Sloped log_probability_below(const Prediction& prediction, double level);

// The losses that would improve on a Pareto front, as disjoint boxes. With one objective this is
// all that lies below the best loss, and the expected gain is the expected improvement.
class ImprovementRegion {
 public:
  // Only what is below `reference` in every objective counts.
  ImprovementRegion(std::vector<std::vector<double>> front, const std::vector<double>& reference);

  // The log of the expected gain in hypervolume, exact for one independent prediction per
  // objective. Sets each objective's derivatives in `slopes`.
  double log_expected_gain(std::span<const Prediction> predictions, std::span<Sloped> slopes) const;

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
