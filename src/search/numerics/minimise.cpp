#include "search/numerics/minimise.h"

#include <LBFGSB.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace tunewright {
namespace {

using Vector = Eigen::VectorXd;

constexpr int kDescents = 2;
constexpr std::size_t kPatience = 3;

// Adapts a function for LBFGS++, and keeps the best point, which the solver loses when it throws.
class SolverAdapter {
 public:
  SolverAdapter(const Differentiable& function, std::vector<double>& best,
                double progress_tolerance)
      : function_(&function), best_(&best), progress_tolerance_(progress_tolerance) {}

  double operator()(const Vector& x, Vector& gradient) {
    const std::size_t size = best_->size();
    const double value = (*function_)({x.data(), size}, {gradient.data(), size});
    if (!std::isfinite(value) || !gradient.allFinite()) {
      throw std::range_error("the function is not finite");
    }
    if (value < least()) {
      std::copy_n(x.data(), size, best_->begin());
      records_.push_back(value);
    }
    if (has_settled()) {
      // A zero gradient stops the solver. Its own test of progress is relative, which is wrong for
      // a function on a log scale.
      gradient.setZero();
    }
    return value;
  }

  [[nodiscard]] double least() const {
    return records_.empty() ? std::numeric_limits<double>::infinity() : records_.back();
  }
  [[nodiscard]] std::size_t improvements() const { return records_.size(); }
  [[nodiscard]] bool has_settled() const {
    return records_.size() > kPatience &&
           records_[records_.size() - 1 - kPatience] - records_.back() < progress_tolerance_;
  }

 private:
  const Differentiable* function_;
  std::vector<double>* best_;
  double progress_tolerance_;
  std::vector<double> records_;
};

Vector to_eigen(const std::vector<double>& values) {
  return Eigen::Map<const Vector>(values.data(), static_cast<Eigen::Index>(values.size()));
}

}  // namespace

double minimise(const Differentiable& function, std::vector<double>& x, const Box& box,
                const MinimiseOptions& options) {
  if (x.empty()) {
    return function({}, {});
  }
  LBFGSpp::LBFGSBParam<double> settings;
  settings.max_iterations = options.iterations;
  settings.epsilon = options.gradient_tolerance;
  settings.epsilon_rel = 0;
  settings.max_linesearch = 8;
  LBFGSpp::LBFGSBSolver<double> solver(settings);
  SolverAdapter adapter(function, x, options.progress_tolerance);
  for (int attempt = 0; attempt < kDescents; ++attempt) {
    try {
      Vector position = to_eigen(x);
      double value = 0;
      solver.minimize(adapter, position, value, to_eigen(box.low), to_eigen(box.high));
      break;
    } catch (const std::exception&) {
      // A line search failed. Starting afresh drops the curvature estimate that misled it.
      if (adapter.improvements() < 2 || adapter.has_settled()) {
        break;
      }
    }
  }
  for (std::size_t axis = 0; axis < x.size(); ++axis) {
    x[axis] = std::clamp(x[axis], box.low[axis], box.high[axis]);
  }
  return adapter.least();
}

}  // namespace tunewright
