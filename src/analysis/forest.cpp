#include "analysis/forest.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/statistics.h"

namespace tunewright::analysis {
namespace {

constexpr double kSeenShare = 0.8;
constexpr std::size_t kCutsPerAxis = 2;
constexpr std::size_t kMinToSplit = 3;
constexpr int kDeepest = 24;

}  // namespace

Forest::Forest(std::span<const Axis> axes, std::span<const double> targets, std::size_t trees)
    : axes_(axes.begin(), axes.end()),
      targets_(targets.begin(), targets.end()),
      category_places_(axes.size()),
      trees_(trees) {
  Rng rng;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    order_categories(axis);
    std::vector<double> present = axes[axis].values;
    std::erase_if(present, [](double value) { return std::isnan(value); });
    if (present.empty()) {
      present.push_back(axes[axis].low);
    }
    std::vector<double>& column = columns_.emplace_back();
    for (const double value : axes[axis].values) {
      column.push_back(
          coordinate(axis, std::isnan(value) ? present[rng.below(present.size())] : value));
    }
    spans_.emplace_back(std::ranges::min(column), std::ranges::max(column));
  }
  for (Tree& tree : trees_) {
    std::vector<std::size_t> seen;
    for (std::size_t trial = 0; trial < targets.size(); ++trial) {
      const bool is_needed = seen.empty() && trial + 1 == targets.size();
      (rng.chance(kSeenShare) || is_needed ? seen : tree.unseen).push_back(trial);
    }
    tree.nodes.emplace_back();
    grow(tree, 0, seen, 0, rng);
  }
}

void Forest::order_categories(std::size_t axis) {
  const Axis& source = axes_[axis];
  std::vector<std::vector<double>> groups(source.labels.size());
  for (std::size_t trial = 0; trial < targets_.size() && !groups.empty(); ++trial) {
    if (!std::isnan(source.values[trial])) {
      groups[static_cast<std::size_t>(source.values[trial])].push_back(targets_[trial]);
    }
  }
  std::vector<std::size_t> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t label) { return mean(groups[label]); });
  category_places_[axis].resize(groups.size());
  for (std::size_t place = 0; place < order.size(); ++place) {
    category_places_[axis][order[place]] = source.to_unit(static_cast<double>(place));
  }
}

double Forest::coordinate(std::size_t axis, double value) const {
  return axes_[axis].is_categorical() ? category_places_[axis][static_cast<std::size_t>(value)]
                                      : axes_[axis].to_unit(value);
}

std::vector<double> Forest::point_of(std::size_t trial) const {
  std::vector<double> point(columns_.size());
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    point[axis] = columns_[axis][trial];
  }
  return point;
}

std::vector<double> Forest::draw(Rng& rng) const {
  std::vector<double> point;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    const std::vector<double>& levels = axes_[axis].levels;
    point.push_back(levels.empty() ? rng.uniform(spans_[axis].first, spans_[axis].second)
                                   : coordinate(axis, levels[rng.below(levels.size())]));
  }
  return point;
}

Forest::Split Forest::best_split(std::span<const std::size_t> trials, double centre,
                                 Rng& rng) const {
  Split best;
  const auto total = static_cast<double>(trials.size());
  for (std::size_t axis = 0; axis < columns_.size(); ++axis) {
    const std::vector<double>& column = columns_[axis];
    double low = INFINITY;
    double high = -INFINITY;
    for (const std::size_t trial : trials) {
      low = std::min(low, column[trial]);
      high = std::max(high, column[trial]);
    }
    for (std::size_t tried = 0; tried < kCutsPerAxis && low < high; ++tried) {
      const double cut = rng.uniform(low, high);
      double count = 0;
      double sum = 0;
      for (const std::size_t trial : trials) {
        const double is_left = column[trial] <= cut ? 1 : 0;
        count += is_left;
        sum += is_left * (targets_[trial] - centre);
      }
      // The fall in squared error, up to a factor.
      const double gain = count < total ? sum * sum / (count * (total - count)) : 0;
      if (gain > best.gain) {
        best = {gain, cut, axis};
      }
    }
  }
  return best;
}

void Forest::grow(Tree& tree, std::size_t node, std::span<std::size_t> trials, int depth,
                  Rng& rng) const {
  double sum = 0;
  bool is_uniform = true;
  for (const std::size_t trial : trials) {
    sum += targets_[trial];
    is_uniform &= targets_[trial] == targets_[trials.front()];
  }
  const double centre = sum / static_cast<double>(trials.size());
  const bool is_leaf = is_uniform || trials.size() < kMinToSplit || depth >= kDeepest;
  const Split split = is_leaf ? Split() : best_split(trials, centre, rng);
  if (split.gain <= 0) {
    tree.nodes[node].value = centre;
    return;
  }
  const std::size_t left = tree.nodes.size();
  tree.nodes[node] = {split.cut, static_cast<std::uint32_t>(split.axis),
                      static_cast<std::uint32_t>(left)};
  tree.nodes.resize(left + 2);
  const std::size_t right_count = std::ranges::partition(trials, [&](std::size_t trial) {
                                    return columns_[split.axis][trial] <= split.cut;
                                  }).size();
  grow(tree, left, trials.first(trials.size() - right_count), depth + 1, rng);
  grow(tree, left + 1, trials.last(right_count), depth + 1, rng);
}

double Forest::Tree::predict(std::span<const double> point) const {
  const Node* node = nodes.data();
  while (node->left != 0) {
    node = &nodes[node->left + (point[node->axis] <= node->value ? 0 : 1)];
  }
  return node->value;
}

double Forest::predict(std::span<const double> point) const {
  double sum = 0;
  for (const Tree& tree : trees_) {
    sum += tree.predict(point);
  }
  return sum / static_cast<double>(trees_.size());
}

std::vector<double> Forest::held_out() const {
  std::vector<double> sums(targets_.size());
  std::vector<double> counts(targets_.size());
  for (const Tree& tree : trees_) {
    for (const std::size_t trial : tree.unseen) {
      sums[trial] += tree.predict(point_of(trial));
      ++counts[trial];
    }
  }
  const double overall = mean(targets_);
  for (std::size_t trial = 0; trial < sums.size(); ++trial) {
    sums[trial] = counts[trial] > 0 ? sums[trial] / counts[trial] : overall;
  }
  return sums;
}

}  // namespace tunewright::analysis
