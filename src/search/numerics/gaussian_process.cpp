#include "search/numerics/gaussian_process.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "search/numerics/minimise.h"

namespace tunewright {
namespace {

using simd::kPanelWidth;
using simd::row_start;

// A variance below this fraction of the kernel's variance is rounding error.
constexpr double kLeastVariance = 1e-14;

}  // namespace

GaussianProcess::GaussianProcess(const KernelFamily& family, std::span<const double> parameters,
                                 Points inputs, std::span<const double> targets)
    : kernel_(family(parameters.first(parameters.size() - 1))),
      parameter_count_(parameters.size()),
      noise_(std::exp(parameters.back())),
      inputs_(std::move(inputs)) {
  lower_.reserve(row_start(inputs_.size()));
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    extend_factor(input);
  }
  set_targets(targets);
}

double GaussianProcess::remaining_variance(double explained) const {
  return std::max(kernel_->variance() - explained, kLeastVariance * kernel_->variance());
}

// The floor under the pivot acts as jitter, so the factorisation cannot fail.
void GaussianProcess::extend_factor(std::size_t input) {
  lower_.resize(row_start(input + 1));
  const std::span<double> row(&lower_[row_start(input)], input);
  kernel_->covariances(inputs_[input], inputs_.columns(), row);
  simd::solve_lower(lower_.data(), row);
  lower_.back() = std::sqrt(remaining_variance(simd::dot(row, row)) + noise_);
}

void GaussianProcess::set_targets(std::span<const double> targets) {
  targets_.assign(targets.begin(), targets.end());
  weights_ = targets_;
  std::vector<double> ones(targets.size(), 1);
  simd::solve_lower(lower_.data(), weights_);
  simd::solve_lower(lower_.data(), ones);
  // The mean is estimated by generalised least squares, so that a cluster of good trials does not
  // make unexplored regions look good.
  mean_ = targets.empty() ? 0 : simd::dot(ones, weights_) / simd::dot(ones, ones);
  for (std::size_t input = 0; input < targets.size(); ++input) {
    weights_[input] -= mean_ * ones[input];
  }
  misfit_ = simd::dot(weights_, weights_);
  simd::solve_upper(lower_.data(), weights_);
}

void GaussianProcess::add_pending(std::span<const double> x) {
  inputs_.add(x);
  extend_factor(inputs_.size() - 1);
  weights_.push_back(0);
}

void GaussianProcess::assume(std::span<const double> values) {
  std::vector<double> targets = targets_;
  targets.insert(targets.end(), values.begin(), values.end());
  set_targets(targets);
}

Prediction GaussianProcess::predict_whitened(std::span<const double> x,
                                             std::vector<double>& whitened) const {
  whitened.resize(inputs_.size());
  kernel_->covariances(x, inputs_.columns(), whitened);
  const double mean = mean_ + simd::dot(whitened, weights_);
  simd::solve_lower(lower_.data(), whitened);
  return {mean, remaining_variance(simd::dot(whitened, whitened))};
}

Prediction GaussianProcess::predict(std::span<const double> x) const {
  std::vector<double> whitened;
  return predict_whitened(x, whitened);
}

Prediction GaussianProcess::predict(std::span<const double> x, std::span<double> mean_gradient,
                                    std::span<double> variance_gradient) const {
  std::vector<double> solved;
  const Prediction prediction = predict_whitened(x, solved);
  simd::solve_upper(lower_.data(), solved);
  kernel_->input_gradient(x, inputs_.columns(), weights_, mean_gradient);
  kernel_->input_gradient(x, inputs_.columns(), solved, variance_gradient);
  for (double& slope : variance_gradient) {
    slope *= -2;
  }
  return prediction;
}

std::vector<Prediction> GaussianProcess::predict(const Points& points) const {
  std::vector<Prediction> predictions;
  std::vector<double> panel(inputs_.size() * kPanelWidth);
  const auto row = [&](std::size_t input) {
    return std::span(panel).subspan(input * kPanelWidth).first<kPanelWidth>();
  };
  for (std::size_t first = 0; first < points.size(); first += kPanelWidth) {
    std::array<double, kPanelWidth> means{};
    std::array<double, kPanelWidth> explained{};
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      kernel_->covariances(inputs_[input], points.columns(first), row(input));
      for (std::size_t lane = 0; lane < kPanelWidth; ++lane) {
        means[lane] += weights_[input] * row(input)[lane];
      }
    }
    simd::solve_lower_panel(lower_.data(), 0, panel);
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      for (std::size_t lane = 0; lane < kPanelWidth; ++lane) {
        explained[lane] += row(input)[lane] * row(input)[lane];
      }
    }
    for (std::size_t lane = 0; lane < std::min(kPanelWidth, points.size() - first); ++lane) {
      predictions.push_back({mean_ + means[lane], remaining_variance(explained[lane])});
    }
  }
  return predictions;
}

double GaussianProcess::mean_at(std::span<const double> x, std::span<double> gradient) const {
  std::vector<double> covariances(inputs_.size());
  kernel_->covariances(x, inputs_.columns(), covariances);
  if (!gradient.empty()) {
    kernel_->input_gradient(x, inputs_.columns(), weights_, gradient);
  }
  return mean_ + simd::dot(covariances, weights_);
}

// Equation 5.12.
std::vector<Prediction> GaussianProcess::leave_one_out() const {
  const std::vector<double> inverse = packed_inverse();
  std::vector<Prediction> predictions;
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    const double variance = 1 / inverse[row_start(input) + input];
    predictions.push_back({targets_[input] - (variance * weights_[input]), variance});
  }
  return predictions;
}

double GaussianProcess::fitted(std::size_t input) const {
  return targets_[input] - (noise_ * weights_[input]);
}

double GaussianProcess::log_likelihood() const {
  double sum = misfit_ + (static_cast<double>(inputs_.size()) * std::log(2 * std::numbers::pi));
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    sum += 2 * std::log(lower_[row_start(input) + input]);
  }
  return -sum / 2;
}

// The factor of a leading block of K is the leading block of its factor.
std::vector<double> GaussianProcess::leading_log_likelihoods() const {
  std::vector<double> targets = targets_;
  std::vector<double> ones(targets.size(), 1);
  simd::solve_lower(lower_.data(), targets);
  simd::solve_lower(lower_.data(), ones);
  std::vector<double> likelihoods;
  double sum = 0;
  double overlap = 0;
  double weight = 0;
  for (std::size_t input = 0; input < targets.size(); ++input) {
    sum += (targets[input] * targets[input]) + std::log(2 * std::numbers::pi) +
           (2 * std::log(lower_[row_start(input) + input]));
    overlap += ones[input] * targets[input];
    weight += ones[input] * ones[input];
    likelihoods.push_back(((overlap * overlap / weight) - sum) / 2);
  }
  return likelihoods;
}

// K^-1 is symmetric, so each panel of its columns is solved for from the diagonal down only.
std::vector<double> GaussianProcess::packed_inverse() const {
  const std::size_t size = inputs_.size();
  std::vector<double> inverse(row_start(size));
  std::vector<double> panel;
  for (std::size_t first = 0; first < size; first += kPanelWidth) {
    panel.assign(size * kPanelWidth, 0);
    for (std::size_t row = first; row < std::min(first + kPanelWidth, size); ++row) {
      panel[(row * kPanelWidth) + row - first] = 1;
    }
    simd::solve_lower_panel(lower_.data(), first, panel);
    simd::solve_upper_panel(lower_.data(), first, panel);
    for (std::size_t row = first; row < size; ++row) {
      std::copy_n(&panel[row * kPanelWidth], std::min(kPanelWidth, row - first + 1),
                  &inverse[row_start(row) + first]);
    }
  }
  return inverse;
}

// Half the trace of (a a' - K^-1) dK, with a = K^-1 r: equation 5.9. The mean is at its optimum, so
// its own change adds nothing.
std::vector<double> GaussianProcess::log_likelihood_gradient() const {
  std::vector<double> gradient(parameter_count_);
  std::vector<double> inverse = packed_inverse();
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    const std::span<double> factors(&inverse[row_start(input)], input + 1);
    for (std::size_t other = 0; other <= input; ++other) {
      factors[other] = (weights_[input] * weights_[other]) - factors[other];
    }
    factors.back() /= 2;  // each off-diagonal entry counts twice, by symmetry
    kernel_->add_parameter_gradient(inputs_[input], inputs_.columns(), factors,
                                    std::span(gradient).first(parameter_count_ - 1));
    gradient.back() += noise_ * factors.back();
  }
  return gradient;
}

std::vector<double> fit_parameters(const KernelFamily& family, const Points& inputs,
                                   std::span<const double> targets, std::span<const Prior> priors,
                                   std::span<const double> start) {
  std::vector<double> parameters;
  Box box;
  for (const Prior& prior : priors) {
    parameters.push_back(start.empty() ? prior.centre : start[parameters.size()]);
    box.low.push_back(prior.low);
    box.high.push_back(prior.high);
  }
  const auto minus_log_posterior = [&](std::span<const double> at, std::span<double> gradient) {
    const GaussianProcess process(family, at, inputs, targets);
    const std::vector<double> slopes = process.log_likelihood_gradient();
    double value = -process.log_likelihood();
    for (std::size_t index = 0; index < priors.size(); ++index) {
      const double score = (at[index] - priors[index].centre) / priors[index].deviation;
      value += score * score / 2;
      gradient[index] = (score / priors[index].deviation) - slopes[index];
    }
    return value;
  };
  minimise(minus_log_posterior, parameters, box,
           {.iterations = 50, .gradient_tolerance = 0.05, .progress_tolerance = 0.01});
  return parameters;
}

}  // namespace tunewright
