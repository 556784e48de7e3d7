#include "search/algorithms/gp_maximise.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "search/algorithms/candidates.h"

namespace tunewright {
namespace {

constexpr CandidateMix kGpDraws{
    .uniform = 128, .local = 128, .shortest_step = 0.01, .longest_step = 0.4};
// Ascents start from the best uniform and the best local candidates. Ranked together, the local
// ones would take every start.
constexpr std::size_t kUniformStarts = 2;
constexpr std::size_t kLocalStarts = 2;
constexpr std::size_t kIncumbents = 5;
constexpr std::size_t kLeadersOfAFront = 20;
constexpr int kDiscreteMoves = 8;
constexpr std::size_t kChoicesTried = 32;
constexpr int kBisections = 10;
constexpr double kLowestValue = -std::numeric_limits<double>::infinity();

struct Scored {
  EncodedPoint encoded;
  double value = kLowestValue;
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

  // At most `count` admissible points whose acquisition value exceeds `least`, best first.
  [[nodiscard]] std::vector<Scored> best_of(std::span<const EncodedPoint> encoded_points,
                                            std::size_t count, double least = kLowestValue) const {
    Points inputs(data_.input_size());
    for (const EncodedPoint& encoded : encoded_points) {
      inputs.add(data_.input_at(encoded));
    }
    std::vector<double> values = acquisition_.at(inputs);
    std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, kLowestValue);
    std::vector<Scored> best;
    while (best.size() < count && !values.empty()) {
      const auto top = std::ranges::max_element(values);
      if (*top <= least) {
        break;
      }
      if (const EncodedPoint& encoded = encoded_points[top - values.begin()];
          is_admissible_(encoded)) {
        best.push_back({encoded, *top});
      }
      *top = kLowestValue;
    }
    return best;
  }

  [[nodiscard]] Scored improve(Scored current) const {
    advance(current, /*with_steps=*/true);
    bool is_stale = has_steps(current.encoded);  // rounding has moved the continuous optimum
    for (int move = 0; move < kDiscreteMoves; ++move) {
      std::vector<Scored> better = best_of(neighbours(current.encoded), 1, current.value);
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
  [[nodiscard]] bool has_steps(const EncodedPoint& encoded) const {
    return free_axes(encoded, true).size() > free_axes(encoded, false).size();
  }

  [[nodiscard]] std::vector<std::size_t> free_axes(const EncodedPoint& encoded,
                                                   bool with_steps) const {
    std::vector<std::size_t> axes;
    for (std::size_t axis = 0; axis < encoded.size(); ++axis) {
      if (!std::isnan(encoded[axis]) && domain_[axis].choices == 0 &&
          (with_steps || !domain_[axis].stepped)) {
        axes.push_back(axis);
      }
    }
    return axes;
  }

  // Moves towards the local maximum as far as is admissible, if that raises the acquisition value.
  void advance(Scored& current, bool with_steps) const {
    const std::vector<std::size_t> axes = free_axes(current.encoded, with_steps);
    if (axes.empty()) {
      return;
    }
    EncodedPoint top = ascend(current.encoded, axes);
    if (!is_admissible_(top)) {
      top = last_admissible(current.encoded, top, axes);
    }
    std::vector<double> gradient(data_.input_size());
    if (const double value = acquisition_.at(data_.input_at(top), gradient);
        value > current.value) {
      current = {std::move(top), value};
    }
  }

  // Gradient ascent in units of the length scales, in which the problem is well conditioned.
  [[nodiscard]] EncodedPoint ascend(EncodedPoint encoded,
                                    const std::vector<std::size_t>& axes) const {
    std::vector<double> units;
    std::vector<double> position;
    Box box;
    for (const std::size_t axis : axes) {
      const double extent = box_.high[axis] - box_.low[axis];
      units.push_back(std::min(std::exp(log_lengths_[axis]), 3 * extent) / 10);
      position.push_back(encoded[axis] / units.back());
      box.low.push_back(box_.low[axis] / units.back());
      box.high.push_back(box_.high[axis] / units.back());
    }
    const auto move_to = [&](std::span<const double> at, EncodedPoint& target) {
      for (std::size_t index = 0; index < axes.size(); ++index) {
        // Return a bound exactly, without the rounding error of the change of units.
        const bool at_top = at[index] >= box.high[index];
        target[axes[index]] = at_top ? box_.high[axes[index]] : at[index] * units[index];
      }
    };
    std::vector<double> input = data_.input_at(encoded);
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
    move_to(position, encoded);
    domain_.snap(encoded, rng_);
    return encoded;
  }

  [[nodiscard]] EncodedPoint last_admissible(EncodedPoint inside, EncodedPoint outside,
                                             const std::vector<std::size_t>& axes) const {
    for (int bisection = 0; bisection < kBisections; ++bisection) {
      EncodedPoint middle = inside;
      for (const std::size_t axis : axes) {
        middle[axis] = (inside[axis] + outside[axis]) / 2;
      }
      domain_.snap(middle, rng_);
      (is_admissible_(middle) ? inside : outside) = middle;
    }
    return inside;
  }

  // The points that differ from this one in one discrete parameter.
  [[nodiscard]] std::vector<EncodedPoint> neighbours(const EncodedPoint& encoded) const {
    std::vector<EncodedPoint> encoded_points;
    const auto add = [&](std::size_t axis, double coordinate) {
      if (coordinate != encoded[axis]) {
        encoded_points.push_back(encoded);
        encoded_points.back()[axis] = coordinate;
        domain_.snap(encoded_points.back(), rng_);
      }
    };
    for (std::size_t axis = 0; axis < encoded.size(); ++axis) {
      if (std::isnan(encoded[axis]) || box_.low[axis] == box_.high[axis]) {
        continue;
      }
      const std::size_t choices = domain_[axis].choices;
      for (std::size_t choice = 0; choice < std::min(choices, kChoicesTried); ++choice) {
        add(axis, choices > kChoicesTried ? domain_.draw(axis, rng_) : static_cast<double>(choice));
      }
      // The order of a choice may mean nothing, so more than its next options are tried.
      const int reach =
          static_cast<int>(std::clamp<std::size_t>(domain_[axis].ranks, 1, kChoicesTried / 2));
      for (int steps = -reach; domain_[axis].stepped && steps <= reach; ++steps) {
        if (const double next = domain_.step_from(axis, encoded[axis], steps);
            encoded_points.empty() || next != encoded_points.back()[axis]) {
          add(axis, next);
        }
      }
    }
    return encoded_points;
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

std::optional<EncodedPoint> maximise(const Acquisition& acquisition, const GpData& data,
                                     const GpFit& fit, const Admissible& is_admissible, Rng& rng) {
  const std::size_t leaders =
      std::min(data.rows.size(), data.problem.objectives == 1 ? kIncumbents : kLeadersOfAFront);
  const std::vector<EncodedPoint> candidates = draw_candidates(
      data.domain, data.history, std::span(data.rows).first(leaders), data.box, kGpDraws, rng);
  const Maximiser maximiser(acquisition, data, fit, is_admissible, rng);
  Scored best;
  const auto improve_best = [&](std::span<const EncodedPoint> encoded_points, std::size_t count) {
    for (Scored& start : maximiser.best_of(encoded_points, count)) {
      if (Scored improved = maximiser.improve(std::move(start)); improved.value > best.value) {
        best = std::move(improved);
      }
    }
  };
  improve_best(std::span(candidates).first(kGpDraws.uniform), kUniformStarts);
  improve_best(std::span(candidates).last(kGpDraws.local), kLocalStarts);
  return best.encoded.empty() ? std::nullopt : std::optional(std::move(best.encoded));
}

}  // namespace tunewright
