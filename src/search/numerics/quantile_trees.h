#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "search/numerics/points.h"

namespace tunewright {

// Training points with each coordinate replaced by its bin, so that trees split on histograms.
struct BinnedPoints {
  static constexpr std::size_t kMostBins = 32;

  explicit BinnedPoints(const Points& points);

  std::size_t size;
  std::vector<std::vector<double>> edges;       // by feature: bin b ends at edges[b]
  std::vector<std::vector<std::uint8_t>> bins;  // by feature, then by point
};

// One quantile of the target as a function of the point, by gradient boosting of small trees on the
// pinball loss (Friedman 2001).
class QuantileTrees {
 public:
  // There is at least one point. `level` lies between 0 and 1.
  QuantileTrees(const BinnedPoints& points, std::span<const double> targets, double level);

  [[nodiscard]] double predict(std::span<const double> x) const;

  static constexpr std::size_t kDepth = 3;
  static constexpr std::size_t kLeaves = std::size_t{1} << kDepth;

  // Node i, from 1, has the children 2 i and 2 i + 1. A point above the edge goes to the second.
  struct Tree {
    std::array<std::size_t, kLeaves> features{};
    std::array<double, kLeaves> edges{};
    std::array<double, kLeaves> values{};
  };

 private:
  double base_;
  std::vector<Tree> trees_;
};

// The `level` quantile of the values, of which there must be at least one. Reorders them.
double quantile(std::span<double> values, double level);

}  // namespace tunewright
