#include "search/algorithms/gp_acquisition.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "search/numerics/pareto.h"

namespace tunewright {
namespace {

using Outcomes = std::vector<std::vector<double>>;

constexpr std::size_t kMostPending = 256;
// The front is truncated, because the number of cells grows with a power of its size.
constexpr std::size_t kLargestFrontOfTwo = 100;
constexpr std::size_t kLargestFront = 24;
// The reference point lies this far past the front or the mean, in standard deviations of the
// losses.
constexpr double kReferenceMargin = 1;

ImprovementRegion region_beyond(const Outcomes& outcomes) {
  const std::size_t objectives = outcomes[0].size();
  if (objectives == 1) {
    return {{}, std::ranges::min(outcomes)};
  }
  const std::vector<Losses> points(outcomes.begin(), outcomes.end());
  const std::vector<std::size_t> order = crowded_order(points);
  const std::size_t size = std::min(pareto_fronts(points, 1)[0].size(),
                                    objectives == 2 ? kLargestFrontOfTwo : kLargestFront);
  Outcomes front;
  std::vector<double> reference(objectives, kReferenceMargin);
  for (const std::size_t index : std::span(order).first(size)) {
    front.push_back(outcomes[index]);
    for (std::size_t objective = 0; objective < objectives; ++objective) {
      reference[objective] =
          std::max(reference[objective], outcomes[index][objective] + kReferenceMargin);
    }
  }
  return {std::move(front), reference};
}

// The running trials, then the latest that were stopped early. Nothing more is to be learnt of
// those either, and without them the model would stay curious about how they might have ended.
std::vector<std::size_t> unfinished_rows(const GpData& data) {
  const History& history = data.history;
  std::vector<std::size_t> rows(history.running().rbegin(), history.running().rend());
  rows.resize(std::min(rows.size(), kMostPending));
  if (!data.problem.early_stopping) {
    return rows;
  }
  const auto furthest =
      std::ranges::max(data.rows, {}, [&](auto row) { return history[row].step; });
  std::vector<std::size_t> modelled = data.rows;
  std::ranges::sort(modelled, std::greater());
  for (const std::size_t row : modelled) {
    if (rows.size() < kMostPending / 2 && history[row].is_partial &&
        !history.running().contains(row) && history[row].step < history[furthest].step) {
      rows.push_back(row);
    }
  }
  return rows;
}

// Whether over a quarter of the trials that have come just as far did better.
bool has_fallen_behind(const GpData& data, const Row& row) {
  if (row.use != Row::Use::kScored) {
    return false;
  }
  std::size_t peers = 0;
  std::size_t better = 0;
  for (const std::size_t index : data.rows) {
    if (const Row& other = data.history[index];
        other.use == Row::Use::kScored && other.step == row.step) {
      ++peers;
      better += other.losses[0] < row.losses[0] ? 1 : 0;
    }
  }
  return 4 * better > peers;
}

}  // namespace

Acquisition::Acquisition(const GpData& data, std::vector<GaussianProcess> models, double margin,
                         const Preferences& preferences)
    : objectives_(data.problem.objectives), preferences_(preferences), models_(std::move(models)) {
  Outcomes outcomes = predict_outcomes(data);
  for (std::vector<double>& losses : outcomes) {
    for (double& loss : losses) {
      loss -= margin;
    }
  }
  if (!outcomes.empty()) {
    region_ = region_beyond(outcomes);
  }
}

Outcomes Acquisition::predict_outcomes(const GpData& data) {
  Outcomes outcomes;
  for (std::size_t input = 0; input < data.rows.size(); ++input) {
    // Without constraints, failed trials count too, so that there is a baseline if all have failed.
    if (models_.size() == objectives_ || data.history[data.rows[input]].is_feasible()) {
      outcomes.emplace_back();
      for (const GaussianProcess& model : std::span(models_).first(objectives_)) {
        outcomes.back().push_back(model.fitted(input));
      }
    }
  }
  // A trial that a scheduler has left behind is not taken to beat the best. Otherwise the model
  // could keep proposing a point for an end that is never reached.
  const bool has_floor = data.problem.early_stopping && objectives_ == 1 && !outcomes.empty();
  const double floor = has_floor ? std::ranges::min(outcomes)[0] : 0;
  std::vector<double> assumed;
  for (const std::size_t row : unfinished_rows(data)) {
    const std::vector<double> input = data.input_at(data.history[row].encoded);
    std::vector<double> means;
    for (GaussianProcess& model : models_) {
      means.push_back(model.mean_at(input));
      model.add_pending(input);
    }
    if (has_floor && has_fallen_behind(data, data.history[row])) {
      means[0] = std::max(means[0], floor);
    }
    assumed.push_back(means[0]);
    if (std::ranges::all_of(std::span(means).subspan(objectives_),
                            [](double x) { return x <= 0; })) {
      means.resize(objectives_);
      outcomes.push_back(std::move(means));
    }
  }
  if (has_floor) {
    models_[0].assume(assumed);
  }
  return outcomes;
}

double Acquisition::combine(std::span<const Prediction> predictions,
                            std::span<ValueAndGradient> slopes) const {
  double value = region_ ? region_->log_expected_gain(predictions.first(objectives_),
                                                      slopes.first(objectives_))
                         : 0;
  for (std::size_t model = objectives_; model < models_.size(); ++model) {
    slopes[model] = log_probability_below(predictions[model], 0);
    value += slopes[model].value;
  }
  return value;
}

std::vector<double> Acquisition::at(const Points& inputs) const {
  std::vector<std::vector<Prediction>> by_model;
  by_model.reserve(models_.size());
  for (const GaussianProcess& model : models_) {
    by_model.push_back(model.predict(inputs));
  }
  std::vector<double> values(inputs.size());
  std::vector<Prediction> predictions(models_.size());
  std::vector<ValueAndGradient> slopes(models_.size());
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    for (std::size_t model = 0; model < models_.size(); ++model) {
      predictions[model] = by_model[model][input];
    }
    values[input] = combine(predictions, slopes) + preferences_.at(inputs[input]);
  }
  return values;
}

double Acquisition::at(std::span<const double> input, std::span<double> gradient) const {
  const std::size_t size = input.size();
  std::vector<double> storage(2 * size * models_.size());
  const auto of_mean = [&](std::size_t model) {
    return std::span(&storage[2 * model * size], size);
  };
  const auto of_variance = [&](std::size_t model) {
    return std::span(&storage[((2 * model) + 1) * size], size);
  };
  std::vector<Prediction> predictions(models_.size());
  for (std::size_t model = 0; model < models_.size(); ++model) {
    predictions[model] = models_[model].predict(input, of_mean(model), of_variance(model));
  }
  std::vector<ValueAndGradient> slopes(models_.size());
  const double value = combine(predictions, slopes);
  std::ranges::fill(gradient, 0.0);
  for (std::size_t model = 0; model < models_.size(); ++model) {
    for (std::size_t axis = 0; axis < size; ++axis) {
      gradient[axis] += (slopes[model].by_mean * of_mean(model)[axis]) +
                        (slopes[model].by_variance * of_variance(model)[axis]);
    }
  }
  return value + preferences_.at(input, gradient);
}

}  // namespace tunewright
