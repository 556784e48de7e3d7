#include "model/pareto.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace tunewright {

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
      // With two objectives, whatever the front dominates its latest member dominates too.
      const auto last =
          points[index].size() <= 2 && !front.empty() ? front.rbegin() + 1 : front.rend();
      const bool beaten = std::any_of(front.rbegin(), last, [&](std::size_t member) {
        return dominates(points[member], points[index]);
      });
      (beaten ? dominated : front).push_back(index);
    }
    fronts.push_back(std::move(front));
    left = std::move(dominated);
  }
  return fronts;
}

}  // namespace tunewright
