#include "search/algorithms/candidates.h"

#include <algorithm>
#include <cmath>

namespace tunewright {
namespace {

// A step changes about this many axes: in high dimensions, moving along all rarely improves.
constexpr double kAxesPerStep = 8;

double draw_inside(const Domain& domain, const Box& box, std::size_t axis, Rng& rng) {
  if (box.low[axis] == box.high[axis]) {
    return box.low[axis];
  }
  return domain[axis].choices > 0 ? domain.draw(axis, rng)
                                  : rng.uniform(box.low[axis], box.high[axis]);
}

void perturb(EncodedPoint& encoded, const Domain& domain, const Box& box, const CandidateMix& mix,
             Rng& rng) {
  const auto size = static_cast<double>(encoded.size());
  const double step =
      mix.shortest_step * std::pow(mix.longest_step / mix.shortest_step, rng.uniform());
  for (std::size_t axis = 0; axis < encoded.size(); ++axis) {
    const bool is_choice = domain[axis].choices > 0;
    const bool is_fixed = box.low[axis] == box.high[axis];
    if (std::isnan(encoded[axis]) ||
        (!is_fixed && !rng.chance((is_choice ? 1 : kAxesPerStep) / size))) {
      continue;
    }
    const double low = box.low[axis];
    const double high = box.high[axis];
    encoded[axis] =
        is_choice ? draw_inside(domain, box, axis, rng)
                  : std::clamp(encoded[axis] + (step * (high - low) * rng.normal()), low, high);
  }
}

}  // namespace

Box whole_box(const Domain& domain) {
  Box box;
  for (std::size_t axis = 0; axis < domain.size(); ++axis) {
    box.low.push_back(domain[axis].low);
    box.high.push_back(domain[axis].high);
  }
  return box;
}

std::vector<EncodedPoint> draw_candidates(const Domain& domain, const History& history,
                                          std::span<const std::size_t> leaders, const Box& box,
                                          const CandidateMix& mix, Rng& rng) {
  std::vector<EncodedPoint> encoded_points(mix.uniform + mix.local, EncodedPoint(domain.size()));
  for (std::size_t index = 0; index < encoded_points.size(); ++index) {
    EncodedPoint& encoded = encoded_points[index];
    if (index < mix.uniform || leaders.empty()) {
      for (std::size_t axis = 0; axis < encoded.size(); ++axis) {
        encoded[axis] = draw_inside(domain, box, axis, rng);
      }
    } else {
      encoded = history[leaders[rng.below(leaders.size())]].encoded;
      perturb(encoded, domain, box, mix, rng);
    }
    domain.snap(encoded, rng);
  }
  return encoded_points;
}

}  // namespace tunewright
