#include "search/algorithms/candidates.h"

#include <algorithm>
#include <cmath>

namespace tunewright {
namespace {

// In many dimensions a step along all of them is rarely an improvement.
constexpr double kAxesPerStep = 8;

double draw_inside(const Domain& domain, const Box& box, std::size_t axis, Rng& rng) {
  if (box.low[axis] == box.high[axis]) {
    return box.low[axis];
  }
  return domain[axis].choices > 0 ? domain.draw(axis, rng)
                                  : rng.uniform(box.low[axis], box.high[axis]);
}

void perturb(Place& place, const Domain& domain, const Box& box, const CandidateMix& mix,
             Rng& rng) {
  const auto size = static_cast<double>(place.size());
  const double step =
      mix.shortest_step * std::pow(mix.longest_step / mix.shortest_step, rng.uniform());
  for (std::size_t axis = 0; axis < place.size(); ++axis) {
    const bool is_choice = domain[axis].choices > 0;
    const bool is_fixed = box.low[axis] == box.high[axis];
    if (std::isnan(place[axis]) ||
        (!is_fixed && !rng.chance((is_choice ? 1 : kAxesPerStep) / size))) {
      continue;
    }
    const double low = box.low[axis];
    const double high = box.high[axis];
    place[axis] = is_choice
                      ? draw_inside(domain, box, axis, rng)
                      : std::clamp(place[axis] + (step * (high - low) * rng.normal()), low, high);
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

std::vector<Place> draw_candidates(const Domain& domain, const History& history,
                                   std::span<const std::size_t> leaders, const Box& box,
                                   const CandidateMix& mix, Rng& rng) {
  std::vector<Place> places(mix.even + mix.near, Place(domain.size()));
  for (std::size_t index = 0; index < places.size(); ++index) {
    Place& place = places[index];
    if (index < mix.even || leaders.empty()) {
      for (std::size_t axis = 0; axis < place.size(); ++axis) {
        place[axis] = draw_inside(domain, box, axis, rng);
      }
    } else {
      place = history[leaders[rng.below(leaders.size())]].place;
      perturb(place, domain, box, mix, rng);
    }
    domain.snap(place, rng);
  }
  return places;
}

}  // namespace tunewright
