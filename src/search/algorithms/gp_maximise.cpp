#include "search/algorithms/gp_maximise.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "search/algorithms/candidates.h"

namespace tunewright {
namespace {

constexpr CandidateMix kGpDraws{
    .even = 128, .near = 128, .shortest_step = 0.01, .longest_step = 0.4};
// Ascents start from the best of each kind, or those near the leaders would crowd out the others.
constexpr std::size_t kEvenStarts = 2;
constexpr std::size_t kNearStarts = 2;
constexpr std::size_t kIncumbents = 5;
constexpr std::size_t kLeadersOfAFront = 20;
constexpr int kDiscreteMoves = 8;
constexpr std::size_t kChoicesTried = 32;
constexpr int kBisections = 10;
constexpr double kWorthless = -std::numeric_limits<double>::infinity();

struct Scored {
  Place place;
  double value = kWorthless;
};

class Maximiser {
 public:
  Maximiser(const Acquisition& acquisition, const GpData& data, const GpFit& fit,
            const Admissible& is_admissible, Rng& rng)
      : acquisition_(acquisition),
        data_(data),
        domain_(data.domain),
        box_(data.box),
        log_lengths_(fit.parameters[0]),
        is_admissible_(is_admissible),
        rng_(rng) {}

  // At most `count` admissible places that are worth more than `least`, best first.
  [[nodiscard]] std::vector<Scored> best_of(std::span<const Place> places, std::size_t count,
                                            double least = kWorthless) const {
    Points inputs(data_.input_size());
    for (const Place& place : places) {
      inputs.add(data_.input_at(place));
    }
    std::vector<double> values = acquisition_.at(inputs);
    std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, kWorthless);
    std::vector<Scored> best;
    while (best.size() < count && !values.empty()) {
      const auto top = std::ranges::max_element(values);
      if (*top <= least) {
        break;
      }
      if (const Place& place = places[top - values.begin()]; is_admissible_(place)) {
        best.push_back({place, *top});
      }
      *top = kWorthless;
    }
    return best;
  }

  [[nodiscard]] Scored improve(Scored current) const {
    advance(current, /*with_steps=*/true);
    bool is_stale = has_steps(current.place);  // rounding has moved the continuous optimum
    for (int move = 0; move < kDiscreteMoves; ++move) {
      std::vector<Scored> better = best_of(neighbours(current.place), 1, current.value);
      if (better.empty()) {
        break;
      }
      current = std::move(better[0]);
      is_stale = true;
    }
    if (is_stale) {
      advance(current, /*with_steps=*/false);
    }
    return current;
  }

 private:
  [[nodiscard]] bool has_steps(const Place& place) const {
    return free_axes(place, true).size() > free_axes(place, false).size();
  }

  [[nodiscard]] std::vector<std::size_t> free_axes(const Place& place, bool with_steps) const {
    std::vector<std::size_t> axes;
    for (std::size_t axis = 0; axis < place.size(); ++axis) {
      if (!std::isnan(place[axis]) && domain_[axis].choices == 0 &&
          (with_steps || !domain_[axis].stepped)) {
        axes.push_back(axis);
      }
    }
    return axes;
  }

  // Moves towards the top of the local hill, as far as is admissible, if that is a gain.
  void advance(Scored& current, bool with_steps) const {
    const std::vector<std::size_t> axes = free_axes(current.place, with_steps);
    if (axes.empty()) {
      return;
    }
    Place top = ascend(current.place, axes);
    if (!is_admissible_(top)) {
      top = last_admissible(current.place, top, axes);
    }
    std::vector<double> gradient(data_.input_size());
    if (const double value = acquisition_.at(data_.input_at(top), gradient);
        value > current.value) {
      current = {std::move(top), value};
    }
  }

  // In units of the length scales, where the hill is about as wide as it is long.
  [[nodiscard]] Place ascend(Place place, const std::vector<std::size_t>& axes) const {
    std::vector<double> units;
    std::vector<double> position;
    Box box;
    for (const std::size_t axis : axes) {
      const double extent = box_.high[axis] - box_.low[axis];
      units.push_back(std::min(std::exp(log_lengths_[axis]), 3 * extent) / 10);
      position.push_back(place[axis] / units.back());
      box.low.push_back(box_.low[axis] / units.back());
      box.high.push_back(box_.high[axis] / units.back());
    }
    const auto move_to = [&](std::span<const double> at, Place& target) {
      for (std::size_t index = 0; index < axes.size(); ++index) {
        // Exactly on a bound, not a rounding error away from it.
        const bool at_top = at[index] >= box.high[index];
        target[axes[index]] = at_top ? box_.high[axes[index]] : at[index] * units[index];
      }
    };
    std::vector<double> input = data_.input_at(place);
    std::vector<double> slopes(input.size());
    const auto depth = [&](std::span<const double> at, std::span<double> gradient) {
      move_to(at, input);
      const double value = acquisition_.at(input, slopes);
      for (std::size_t index = 0; index < axes.size(); ++index) {
        gradient[index] = -slopes[axes[index]] * units[index];
      }
      return -value;
    };
    minimise(depth, position, box,
             {.iterations = 40, .gradient_tolerance = 1e-3, .progress_tolerance = 0.01});
    move_to(position, place);
    domain_.snap(place, rng_);
    return place;
  }

  [[nodiscard]] Place last_admissible(Place inside, Place outside,
                                      const std::vector<std::size_t>& axes) const {
    for (int bisection = 0; bisection < kBisections; ++bisection) {
      Place middle = inside;
      for (const std::size_t axis : axes) {
        middle[axis] = (inside[axis] + outside[axis]) / 2;
      }
      domain_.snap(middle, rng_);
      (is_admissible_(middle) ? inside : outside) = middle;
    }
    return inside;
  }

  // The places that differ in one discrete parameter.
  [[nodiscard]] std::vector<Place> neighbours(const Place& place) const {
    std::vector<Place> places;
    const auto add = [&](std::size_t axis, double coordinate) {
      if (coordinate != place[axis]) {
        places.push_back(place);
        places.back()[axis] = coordinate;
        domain_.snap(places.back(), rng_);
      }
    };
    for (std::size_t axis = 0; axis < place.size(); ++axis) {
      if (std::isnan(place[axis]) || box_.low[axis] == box_.high[axis]) {
        continue;
      }
      const std::size_t choices = domain_[axis].choices;
      for (std::size_t choice = 0; choice < std::min(choices, kChoicesTried); ++choice) {
        add(axis, choices > kChoicesTried ? domain_.draw(axis, rng_) : static_cast<double>(choice));
      }
      if (domain_[axis].stepped) {
        add(axis, domain_.step_from(axis, place[axis], -1));
        add(axis, domain_.step_from(axis, place[axis], 1));
      }
    }
    return places;
  }

  const Acquisition& acquisition_;
  const GpData& data_;
  const Domain& domain_;
  const Box& box_;
  const std::vector<double>& log_lengths_;
  const Admissible& is_admissible_;
  Rng& rng_;
};

}  // namespace

std::optional<Place> maximise(const Acquisition& acquisition, const GpData& data, const GpFit& fit,
                              const Admissible& is_admissible, Rng& rng) {
  const std::size_t leaders =
      std::min(data.rows.size(), data.problem.objectives == 1 ? kIncumbents : kLeadersOfAFront);
  const std::vector<Place> candidates = draw_candidates(
      data.domain, data.history, std::span(data.rows).first(leaders), data.box, kGpDraws, rng);
  const Maximiser maximiser(acquisition, data, fit, is_admissible, rng);
  Scored best;
  const auto improve_best = [&](std::span<const Place> places, std::size_t count) {
    for (Scored& start : maximiser.best_of(places, count)) {
      if (Scored improved = maximiser.improve(std::move(start)); improved.value > best.value) {
        best = std::move(improved);
      }
    }
  };
  improve_best(std::span(candidates).first(kGpDraws.even), kEvenStarts);
  improve_best(std::span(candidates).last(kGpDraws.near), kNearStarts);
  return best.place.empty() ? std::nullopt : std::optional(std::move(best.place));
}

}  // namespace tunewright
