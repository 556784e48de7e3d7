#include "search/numerics/cma.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

namespace tunewright {
namespace {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;

constexpr double kLeastDeviation = 1e-12;
constexpr double kGreatestDeviation = 10;
constexpr double kGreatestAxisRatio = 1e7;

Vector to_eigen(std::span<const double> values) {
  return Eigen::Map<const Vector>(values.data(), static_cast<Eigen::Index>(values.size()));
}

double effective_size(const Vector& weights) {
  return weights.sum() * weights.sum() / weights.squaredNorm();
}

}  // namespace

// The default parameters from table 1 of Hansen 2016, under its names.
struct CmaRates {
  CmaRates(double n, Eigen::Index lambda) : mu(lambda / 2), weights(lambda) {
    for (Eigen::Index rank = 0; rank < lambda; ++rank) {
      weights[rank] = std::log(static_cast<double>(lambda + 1) / static_cast<double>(2 * rank + 2));
    }
    mu_eff = effective_size(weights.head(mu));
    c_sigma = (mu_eff + 2) / (n + mu_eff + 5);
    d_sigma = 1 + (2 * std::max(0.0, std::sqrt((mu_eff - 1) / (n + 1)) - 1)) + c_sigma;
    c_c = (4 + (mu_eff / n)) / (n + 4 + (2 * mu_eff / n));
    c_1 = 2 / (((n + 1.3) * (n + 1.3)) + mu_eff);
    c_mu =
        std::min(1 - c_1, 2 * (0.25 + mu_eff + (1 / mu_eff) - 2) / (((n + 2) * (n + 2)) + mu_eff));
    const double negative_total = std::min(
        {1 + (c_1 / c_mu), 1 + (2 * effective_size(weights.tail(lambda - mu)) / (mu_eff + 2)),
         (1 - c_1 - c_mu) / (n * c_mu)});
    weights.head(mu) /= weights.head(mu).sum();
    weights.tail(lambda - mu) *= -negative_total / weights.tail(lambda - mu).sum();
    expected_norm = std::sqrt(n) * (1 - (1 / (4 * n)) + (1 / (21 * n * n)));
  }

  Eigen::Index mu;
  Vector weights;
  double mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu, expected_norm;
};

class Cma::State {
 public:
  State(Vector mean, const Vector& deviations, Eigen::Index population)
      : n_(static_cast<double>(mean.size())),
        rates_(n_, population),
        mean_(std::move(mean)),
        sigma_(deviations.maxCoeff()),
        covariance_((deviations / sigma_).cwiseAbs2().asDiagonal()),
        sigma_path_(Vector::Zero(mean_.size())),
        covariance_path_(sigma_path_) {
    decompose();
  }

  [[nodiscard]] const Vector& mean() const { return mean_; }

  [[nodiscard]] Vector draw(Rng& rng) const {
    Vector scaled = sigma_ * lengths_;
    for (double& coordinate : scaled) {
      coordinate *= rng.normal();
    }
    return mean_ + axes_.lazyProduct(scaled);
  }

  void update(std::span<const Sample> ranked, std::span<const double> floors) {
    const Matrix steps = steps_to(ranked);
    const Vector shift = steps.leftCols(rates_.mu).lazyProduct(rates_.weights.head(rates_.mu));
    mean_ += sigma_ * shift;
    const bool is_steady = update_paths(shift);
    update_covariance(steps, is_steady);
    const double surplus = (sigma_path_.norm() / rates_.expected_norm) - 1;
    sigma_ *= std::exp(std::min(1.0, rates_.c_sigma / rates_.d_sigma * surplus));
    covariance_.diagonal() =
        covariance_.diagonal().cwiseMax((to_eigen(floors) / sigma_).cwiseAbs2());
    decompose();
  }

  [[nodiscard]] bool is_degenerate() const {
    const double longest = lengths_.maxCoeff();
    return !(sigma_ * longest > kLeastDeviation && sigma_ * longest < kGreatestDeviation &&
             longest < kGreatestAxisRatio * lengths_.minCoeff());
  }

 private:
  // C^(-1/2) step
  [[nodiscard]] Vector whiten(const Vector& step) const {
    const Vector along_axes = axes_.transpose().lazyProduct(step).cwiseQuotient(lengths_);
    return axes_.lazyProduct(along_axes);
  }

  [[nodiscard]] Matrix steps_to(std::span<const Sample> ranked) const {
    const double longest = std::sqrt(n_) + (2 * n_ / (n_ + 2));
    Matrix steps(mean_.size(), rates_.weights.size());
    for (Eigen::Index rank = 0; rank < steps.cols(); ++rank) {
      const Vector step = (to_eigen(ranked[rank]) - mean_) / sigma_;
      steps.col(rank) = step * (longest / std::max(longest, whiten(step).norm()));
    }
    return steps;
  }

  // Returns false while the step size is far too small. The covariance path must then not be
  // updated.
  bool update_paths(const Vector& shift) {
    const auto gain = [&](double rate) { return std::sqrt(rate * (2 - rate) * rates_.mu_eff); };
    sigma_path_ = ((1 - rates_.c_sigma) * sigma_path_) + (gain(rates_.c_sigma) * whiten(shift));
    const double maturity = std::sqrt(1 - std::pow(1 - rates_.c_sigma, 2 * ++generation_));
    const bool is_steady =
        sigma_path_.norm() / maturity < (1.4 + (2 / (n_ + 1))) * rates_.expected_norm;
    covariance_path_ =
        ((1 - rates_.c_c) * covariance_path_) + ((is_steady ? gain(rates_.c_c) : 0) * shift);
    return is_steady;
  }

  void update_covariance(const Matrix& steps, bool is_steady) {
    const double lost = is_steady ? 0 : rates_.c_c * (2 - rates_.c_c);
    covariance_ *= 1 + (rates_.c_1 * (lost - 1)) - (rates_.c_mu * rates_.weights.sum());
    add_outer_product(rates_.c_1, covariance_path_);
    for (Eigen::Index rank = 0; rank < steps.cols(); ++rank) {
      const Vector step = steps.col(rank);
      // Equation 46: this scaling of the negative weights keeps the matrix positive definite.
      const double scale = rank < rates_.mu ? 1 : n_ / (whiten(step).squaredNorm() + 1e-12);
      add_outer_product(rates_.c_mu * rates_.weights[rank] * scale, step);
    }
  }

  void add_outer_product(double weight, const Vector& vector) {
    covariance_ += weight * vector.lazyProduct(vector.transpose());
  }

  void decompose() {
    const Eigen::SelfAdjointEigenSolver<Matrix> solver(covariance_);
    axes_ = solver.eigenvectors();
    lengths_ = solver.eigenvalues().cwiseMax(1e-300).cwiseSqrt();
  }

  double n_;
  CmaRates rates_;
  Vector mean_;
  double sigma_;
  Matrix covariance_;
  Vector sigma_path_;
  Vector covariance_path_;
  Matrix axes_;
  Vector lengths_;
  int generation_ = 0;
};

Cma::Cma(const std::vector<double>& mean, const std::vector<double>& deviations,
         std::size_t population)
    : state_(std::make_unique<State>(to_eigen(mean), to_eigen(deviations),
                                     static_cast<Eigen::Index>(population))) {}
Cma::Cma(Cma&& other) noexcept = default;
Cma& Cma::operator=(Cma&& other) noexcept = default;
Cma::~Cma() = default;

std::vector<double> Cma::draw(Rng& rng) const {
  const Vector point = state_->draw(rng);
  return {point.begin(), point.end()};
}

void Cma::update(std::span<const Sample> ranked, std::span<const double> floors) {
  state_->update(ranked, floors);
}

std::vector<double> Cma::mean() const { return {state_->mean().begin(), state_->mean().end()}; }

bool Cma::is_degenerate() const { return state_->is_degenerate(); }

}  // namespace tunewright
