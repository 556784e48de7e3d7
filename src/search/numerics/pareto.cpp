#include "search/numerics/pareto.h"

#include <algorithm>
#include <cmath>
#include <limits>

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
