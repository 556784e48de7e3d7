#include "schedule/gain_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>

#include "schedule/state.h"
#include "search/numerics/gaussian_process.h"
#include "search/numerics/minimise.h"

namespace tunewright {
namespace {

constexpr std::size_t kMostSamples = 1000;
constexpr std::size_t kShortestWindow = 200;
constexpr std::size_t kWindowStep = 10;
constexpr std::size_t kMostHandedOut = 64;
constexpr std::size_t kContextSize = 2;
constexpr int kStarts = 10;
constexpr double kRefitShare = 0.1;  // of the samples in use, which must be new for another fit

class TimeVaryingKernel final : public Kernel {
 public:
  explicit TimeVaryingKernel(std::span<const double> parameters)
      : variance_(std::exp(parameters[0])),
        sharpness_(std::exp(-parameters[1])),
        drift_(std::exp(parameters[2])),
        decay_(std::log1p(-drift_) / 2) {}

  [[nodiscard]] double variance() const override { return variance_; }

  void covariances(std::span<const double> x, simd::Columns points,
                   std::span<double> covariances) const override {
    for (std::size_t point = 0; point < covariances.size(); ++point) {
      covariances[point] = compare(x, points, point).covariance;
    }
  }

  void add_parameter_gradient(std::span<const double> x, simd::Columns points,
                              std::span<const double> factors,
                              std::span<double> gradient) const override {
    for (std::size_t point = 0; point < factors.size(); ++point) {
      const Pair pair = compare(x, points, point);
      const double term = factors[point] * pair.covariance;
      gradient[0] += term;
      gradient[1] += term * pair.squared_distance * sharpness_;
      gradient[2] -= term * std::abs(pair.time_gap) * drift_ / (2 * (1 - drift_));
    }
  }

  void input_gradient(std::span<const double> x, simd::Columns points,
                      std::span<const double> factors, std::span<double> gradient) const override {
    std::ranges::fill(gradient, 0);
    for (std::size_t point = 0; point < factors.size(); ++point) {
      const Pair pair = compare(x, points, point);
      const double term = factors[point] * pair.covariance;
      gradient[0] += term * decay_ * std::copysign(1, pair.time_gap);
      for (std::size_t axis = 1; axis < x.size(); ++axis) {
        gradient[axis] -= 2 * term * sharpness_ * gap(x, points, point, axis);
      }
    }
  }

 private:
  struct Pair {
    double time_gap = 0;
    double squared_distance = 0;
    double covariance = 0;
  };

  static double gap(std::span<const double> x, simd::Columns points, std::size_t point,
                    std::size_t axis) {
    return x[axis] - points.data[(axis * points.stride) + point];
  }

  [[nodiscard]] Pair compare(std::span<const double> x, simd::Columns points,
                             std::size_t point) const {
    Pair pair{.time_gap = gap(x, points, point, 0)};
    for (std::size_t axis = 1; axis < x.size(); ++axis) {
      const double difference = gap(x, points, point, axis);
      pair.squared_distance += difference * difference;
    }
    pair.covariance = variance_ * std::exp((decay_ * std::abs(pair.time_gap)) -
                                           (sharpness_ * pair.squared_distance));
    return pair;
  }

  double variance_;
  double sharpness_;  // 1 / l
  double drift_;
  double decay_;
};

// Priors for a, l, e and the noise. They are wide, so mainly the bounds and starting values matter.
std::array<Prior, 4> priors() {
  constexpr double kWide = 3;
  const double least = std::log(1e-5);
  return {{{0, kWide, least, -least},
           {0, kWide, least, -least},
           {std::log(0.1), kWide, least, std::log(0.5)},
           {std::log(0.1), kWide, least, std::log(10.0)}}};
}

// Min-max scaling onto [0, 1].
class Span {
 public:
  void see(double value) {
    low_ = std::min(low_, value);
    high_ = std::max(high_, value);
  }
  // Halved, since the difference of two finite numbers may overflow.
  [[nodiscard]] double to_unit(double value) const {
    const double width = (high_ / 2) - (low_ / 2);
    return width > 0 ? std::clamp(((value / 2) - (low_ / 2)) / width, 0.0, 1.0) : 0;
  }

 private:
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
};

// The newest samples, as the GP takes them.
struct Window {
  Window(const std::deque<GainModel::Sample>& samples, std::size_t most)
      : inputs(kContextSize + samples.front().hyperparameters.size()) {
    const auto recent = samples | std::views::take(most);
    Span gains;
    for (const GainModel::Sample& sample : recent) {
      times.see(sample.context.time);
      scores.see(sample.context.score);
      gains.see(sample.gain);
    }
    for (const GainModel::Sample& sample : recent) {
      inputs.add(input_of(sample.context, sample.hyperparameters));
      targets.push_back(gains.to_unit(sample.gain));
    }
    standardise();
  }

  [[nodiscard]] std::vector<double> input_of(const GainModel::Context& context,
                                             std::span<const double> hyperparameters) const {
    std::vector<double> input(kContextSize + hyperparameters.size());
    input[0] = times.to_unit(context.time);
    input[1] = scores.to_unit(context.score);
    std::ranges::copy(hyperparameters, input.begin() + kContextSize);
    return input;
  }

  void standardise() {
    const auto count = static_cast<double>(targets.size());
    const double mean = std::accumulate(targets.begin(), targets.end(), 0.0) / count;
    for (double& target : targets) {
      target -= mean;
    }
    const double deviation = std::sqrt(simd::dot(targets, targets) / count);
    for (double& target : targets) {
      target = deviation > 0 ? std::clamp(target / deviation, -2.0, 2.0) : 0;
    }
  }

  Span times;
  Span scores;
  Points inputs;
  std::vector<double> targets;
};

// The hyperparameters that maximise mean + weight * variance. `input` holds the context.
std::vector<double> maximise_bound(const GaussianProcess& process, std::vector<double> input,
                                   double weight, Rng& rng) {
  const std::size_t count = input.size() - kContextSize;
  std::vector<double> mean_slopes(input.size());
  std::vector<double> variance_slopes(input.size());
  const auto minus_bound = [&](std::span<const double> at, std::span<double> gradient) {
    std::ranges::copy(at, input.begin() + kContextSize);
    const Prediction prediction = process.predict(input, mean_slopes, variance_slopes);
    for (std::size_t axis = kContextSize; axis < input.size(); ++axis) {
      gradient[axis - kContextSize] = -mean_slopes[axis] - (weight * variance_slopes[axis]);
    }
    return -prediction.mean - (weight * prediction.variance);
  };
  const Box box{std::vector<double>(count, 0), std::vector<double>(count, 1)};
  std::vector<double> best;
  double least = 0;
  for (int start = 0; start < kStarts; ++start) {
    std::vector<double> point(count);
    std::ranges::generate(point, [&] { return rng.uniform(); });
    const double value =
        minimise(minus_bound, point, box, {.iterations = 30, .gradient_tolerance = 1e-4});
    if (best.empty() || value < least) {
      best = std::move(point);
      least = value;
    }
  }
  return best;
}

}  // namespace

std::unique_ptr<Kernel> make_time_varying_kernel(std::span<const double> parameters) {
  return std::make_unique<TimeVaryingKernel>(parameters);
}

void GainModel::add(Sample sample) {
  if (samples_.empty() || sample.context.time > latest_time_) {
    latest_time_ = sample.context.time;
    pending_.clear();
  }
  samples_.push_front(std::move(sample));
  if (samples_.size() > kMostSamples) {
    samples_.pop_back();
  }
  ++added_since_fit_;
}

// Fits the kernel to the shortest window, then compares all windows with one factorisation.
void GainModel::refit() {
  const Window shortest(samples_, kShortestWindow);
  parameters_ =
      fit_parameters(make_time_varying_kernel, shortest.inputs, shortest.targets, priors());
  std::size_t best = kShortestWindow;
  if (samples_.size() >= kShortestWindow + kWindowStep) {
    Window all(samples_, kMostSamples);
    const std::vector<double> likelihoods =
        GaussianProcess(make_time_varying_kernel, parameters_, std::move(all.inputs), all.targets)
            .leading_log_likelihoods();
    for (std::size_t size = best; size <= likelihoods.size(); size += kWindowStep) {
      best = likelihoods[size - 1] > likelihoods[best - 1] ? size : best;
    }
  }
  window_ = static_cast<std::int64_t>(best);
  added_since_fit_ = 0;
}

std::vector<double> GainModel::propose(const Context& context, Rng& rng) {
  const auto in_use = static_cast<double>(std::min<std::int64_t>(window_, std::ssize(samples_)));
  if (static_cast<double>(added_since_fit_) > kRefitShare * in_use) {
    refit();
  }
  const Window window(samples_, static_cast<std::size_t>(window_));
  GaussianProcess process(make_time_varying_kernel, parameters_, window.inputs, window.targets);
  for (const std::vector<double>& hyperparameters : pending_) {
    process.add_pending(window.input_of(context, hyperparameters));
  }
  const auto count = static_cast<double>(window.targets.size());
  const double weight = std::sqrt(0.2 + std::max(0.0, std::log(0.4 * count)));
  pending_.push_front(maximise_bound(
      process, window.input_of(context, samples_.front().hyperparameters), weight, rng));
  if (pending_.size() > kMostHandedOut) {
    pending_.pop_back();
  }
  return pending_.front();
}

Value GainModel::save() const {
  NumberWriter writer;
  writer.write(window_, added_since_fit_, latest_time_, pending_.size());
  for (const std::vector<double>& hyperparameters : pending_) {
    writer.write_all(hyperparameters);
  }
  writer.write_all(parameters_);
  for (const Sample& sample : samples_) {
    writer.write(sample.context.time, sample.context.score);
    writer.write_all(sample.hyperparameters);
    writer.write(sample.gain);
  }
  return writer.packed();
}

GainModel GainModel::load(const Value& state) {
  GainModel model;
  NumberReader reader(state);
  model.window_ = reader.integer();
  model.added_since_fit_ = reader.integer();
  model.latest_time_ = reader.number();
  for (std::int64_t left = reader.integer(); left > 0; --left) {
    model.pending_.push_back(reader.all());
  }
  model.parameters_ = reader.all();
  while (!reader.done()) {
    model.samples_.push_back({{reader.number(), reader.number()}, reader.all(), reader.number()});
  }
  return model;
}

}  // namespace tunewright
