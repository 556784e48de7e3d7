#include "search/numerics/pareto.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace tunewright {
namespace {

// Adds to each member's distance the gap between its two neighbours in one objective.
void add_crowding(std::span<const Losses> points, std::vector<std::size_t> front,
                  std::size_t objective, std::vector<double>& distances) {
  const auto loss = [&](std::size_t index) { return points[index][objective]; };
  std::ranges::stable_sort(front, {}, loss);
  const double range = loss(front.back()) - loss(front.front());
  if (!(range > 0)) {
    return;
  }
  distances[front.front()] = distances[front.back()] = std::numeric_limits<double>::infinity();
  for (std::size_t place = 1; place + 1 < front.size() && std::isfinite(range); ++place) {
    distances[front[place]] += (loss(front[place + 1]) - loss(front[place - 1])) / range;
  }
}

}  // namespace

bool dominates(Losses left, Losses right) {
  return std::ranges::equal(left, right, std::less_equal{}) && !std::ranges::equal(left, right);
}

std::vector<std::vector<std::size_t>> pareto_fronts(std::span<const Losses> points,
                                                    std::size_t enough) {
  // In lexical order only an earlier point can dominate, and the latest is the likeliest to.
  std::vector<std::size_t> left(points.size());
  std::iota(left.begin(), left.end(), 0);
  std::ranges::stable_sort(left, [&](std::size_t first, std::size_t second) {
    return std::ranges::lexicographical_compare(points[first], points[second]);
  });
  std::vector<std::vector<std::size_t>> fronts;
  while (!left.empty() && points.size() - left.size() < enough) {
    std::vector<std::size_t> front;
    std::vector<std::size_t> dominated;
    for (const std::size_t index : left) {
      const bool beaten = std::any_of(front.rbegin(), front.rend(), [&](std::size_t member) {
        return dominates(points[member], points[index]);
      });
      (beaten ? dominated : front).push_back(index);
    }
    fronts.push_back(std::move(front));
    left = std::move(dominated);
  }
  return fronts;
}

std::vector<std::size_t> crowded_order(std::span<const Losses> points) {
  std::vector<std::size_t> order;
  std::vector<double> distances(points.size());
  for (std::vector<std::size_t>& front : pareto_fronts(points, points.size())) {
    for (std::size_t objective = 0; objective < points[0].size(); ++objective) {
      add_crowding(points, front, objective, distances);
    }
    std::ranges::stable_sort(front, std::greater{},
                             [&](std::size_t index) { return distances[index]; });
    order.insert(order.end(), front.begin(), front.end());
  }
  return order;
}

}  // namespace tunewright
