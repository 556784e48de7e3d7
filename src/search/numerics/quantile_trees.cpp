#include "search/numerics/quantile_trees.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace tunewright {
namespace {

constexpr int kRounds = 50;
constexpr double kLearningRate = 0.15;

struct Split {
  std::size_t feature = 0;
  std::size_t last_bin = BinnedPoints::kMostBins;  // the left child's; by default all go left
  double edge = std::numeric_limits<double>::infinity();
};

// The pinball loss's gradient has one of two values, so the least-squares split on it needs only
// counts: of the members, and of those whose target is above the prediction.
Split best_split(const BinnedPoints& points, std::span<const std::size_t> members,
                 std::span<const double> residuals) {
  const auto is_above = [&](std::size_t point) { return residuals[point] > 0; };
  const auto size = static_cast<double>(members.size());
  const auto above = static_cast<double>(std::ranges::count_if(members, is_above));
  Split best;
  if (above == 0 || above == size) {
    return best;
  }
  double best_score = (above * above / size) + 1e-9;
  for (std::size_t feature = 0; feature < points.bins.size(); ++feature) {
    std::array<std::array<int, 2>, BinnedPoints::kMostBins> counts{};
    for (const std::size_t point : members) {
      ++counts[points.bins[feature][point]][is_above(point) ? 1 : 0];
    }
    double left = 0;
    double left_above = 0;
    for (std::size_t bin = 0; bin < points.edges[feature].size(); ++bin) {
      left += counts[bin][0] + counts[bin][1];
      left_above += counts[bin][1];
      if (left == 0 || left == size) {
        continue;
      }
      const double right_above = above - left_above;
      const double score =
          (left_above * left_above / left) + (right_above * right_above / (size - left));
      if (score > best_score) {
        best_score = score;
        best = {feature, bin, points.edges[feature][bin]};
      }
    }
  }
  return best;
}

// Fits a tree to the residuals, and subtracts its predictions from them.
QuantileTrees::Tree grow_tree(const BinnedPoints& points, std::span<double> residuals,
                              double level) {
  constexpr std::size_t kLeaves = QuantileTrees::kLeaves;
  std::vector<std::size_t> order(points.size);
  std::iota(order.begin(), order.end(), 0);
  std::array<std::span<std::size_t>, 2 * kLeaves> members;
  members[1] = order;
  QuantileTrees::Tree tree;
  for (std::size_t node = 1; node < kLeaves; ++node) {
    const Split split = best_split(points, members[node], residuals);
    tree.features[node] = split.feature;
    tree.edges[node] = split.edge;
    const auto second = std::ranges::partition(members[node], [&](std::size_t point) {
      return points.bins[split.feature][point] <= split.last_bin;
    });
    members[2 * node] = {members[node].begin(), second.begin()};
    members[(2 * node) + 1] = {second.begin(), second.end()};
  }
  std::vector<double> values;
  for (std::size_t leaf = 0; leaf < kLeaves; ++leaf) {
    values.clear();
    for (const std::size_t point : members[kLeaves + leaf]) {
      values.push_back(residuals[point]);
    }
    tree.values[leaf] = values.empty() ? 0 : kLearningRate * quantile(values, level);
    for (const std::size_t point : members[kLeaves + leaf]) {
      residuals[point] -= tree.values[leaf];
    }
  }
  return tree;
}

}  // namespace

double quantile(std::span<double> values, double level) {
  const auto size = static_cast<double>(values.size());
  const auto rank = static_cast<std::ptrdiff_t>(std::clamp(std::ceil(level * size), 1.0, size));
  std::ranges::nth_element(values, values.begin() + rank - 1);
  return values[rank - 1];
}

BinnedPoints::BinnedPoints(const Points& points)
    : size(points.size()), edges(points.dimensions()), bins(points.dimensions()) {
  for (std::size_t feature = 0; feature < points.dimensions(); ++feature) {
    const std::span column(points.columns().data + (feature * points.columns().stride), size);
    std::vector<double> values(column.begin(), column.end());
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    const std::size_t count = std::min(values.size(), kMostBins);
    for (std::size_t bin = 1; bin < count; ++bin) {
      const std::size_t first = bin * values.size() / count;
      edges[feature].push_back(std::midpoint(values[first - 1], values[first]));
    }
    for (const double value : column) {
      const auto bin = std::ranges::lower_bound(edges[feature], value) - edges[feature].begin();
      bins[feature].push_back(static_cast<std::uint8_t>(bin));
    }
  }
}

QuantileTrees::QuantileTrees(const BinnedPoints& points, std::span<const double> targets,
                             double level) {
  std::vector<double> residuals(targets.begin(), targets.end());
  base_ = quantile(residuals, level);
  std::ranges::transform(targets, residuals.begin(), [&](double target) { return target - base_; });
  for (int round = 0; round < kRounds; ++round) {
    trees_.push_back(grow_tree(points, residuals, level));
  }
}

double QuantileTrees::predict(std::span<const double> x) const {
  double sum = base_;
  for (const Tree& tree : trees_) {
    std::size_t node = 1;
    for (std::size_t depth = 0; depth < kDepth; ++depth) {
      node = (2 * node) + static_cast<std::size_t>(x[tree.features[node]] > tree.edges[node]);
    }
    sum += tree.values[node - kLeaves];
  }
  return sum;
}

}  // namespace tunewright
