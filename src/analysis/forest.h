#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/axis.h"
#include "base/random.h"

namespace tunewright::analysis {

// A regression of some trials' targets on their parameters, by extremely randomised trees (Geurts,
// Ernst and Wehenkel 2006). The same input gives the same forest.
//
// Its coordinates are in [0, 1]. Categories are ordered by their mean target. A trial that lacks a
// parameter gets another trial's value, so the absence is credited to whatever caused it.
class Forest {
 public:
  // Each axis has a value for each target, and there is at least one of each.
  Forest(std::span<const Axis> axes, std::span<const double> targets, std::size_t trees);

  [[nodiscard]] double predict(std::span<const double> point) const;
  // For each trial, the prediction of the trees that were not trained on it.
  [[nodiscard]] std::vector<double> held_out() const;

  [[nodiscard]] std::size_t dimensions() const { return axes_.size(); }
  // The coordinate of one of an axis's values.
  [[nodiscard]] double coordinate(std::size_t axis, double value) const;
  [[nodiscard]] std::vector<double> point_of(std::size_t trial) const;
  // A point drawn evenly from the space that the trials span.
  [[nodiscard]] std::vector<double> draw(Rng& rng) const;

 private:
  // A leaf has no children and holds its prediction. Otherwise the right child follows the left.
  struct Node {
    double value = 0;
    std::uint32_t axis = 0;
    std::uint32_t left = 0;
  };
  struct Tree {
    std::vector<Node> nodes;
    std::vector<std::size_t> unseen;

    [[nodiscard]] double predict(std::span<const double> point) const;
  };
  struct Split {
    double gain = 0;
    double cut = 0;
    std::size_t axis = 0;
  };

  void order_categories(std::size_t axis);
  void grow(Tree& tree, std::size_t node, std::span<std::size_t> trials, int depth, Rng& rng) const;
  [[nodiscard]] Split best_split(std::span<const std::size_t> trials, double centre,
                                 Rng& rng) const;

  std::vector<Axis> axes_;
  std::vector<double> targets_;
  std::vector<std::vector<double>> category_places_;  // by axis, then label
  std::vector<std::vector<double>> columns_;          // coordinates by axis, then trial
  std::vector<std::pair<double, double>> spans_;      // the least and greatest of each column
  std::vector<Tree> trees_;
};

}  // namespace tunewright::analysis
