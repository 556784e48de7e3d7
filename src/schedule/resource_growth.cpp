#include "schedule/resource_growth.h"

#include <algorithm>
#include <cmath>

namespace tunewright {
namespace {

constexpr double kTolerance = 1e-9;

// How many steps lead from the base to the nearer of these amounts. It may be a fraction.
double steps_to(const Growth& growth, double cpu, double gpu) {
  const auto along = [](double distance, double step) {
    return step > 0 ? distance / step : 0x1p53;
  };
  const double steps = std::min(along(cpu - growth.base.cpu, growth.step.cpu),
                                along(gpu - growth.base.gpu, growth.step.gpu));
  return steps < 0x1p53 ? std::max(steps, 0.0) : 0;
}

std::int64_t down(double steps) { return static_cast<std::int64_t>(steps + kTolerance); }

}  // namespace

std::int64_t Growth::free_steps() const {
  const Resources& node = largest ? *largest : total;
  const std::int64_t steps = down(steps_to(*this, std::min(total.cpu - others.cpu, node.cpu),
                                           std::min(total.gpu - others.gpu, node.gpu)));
  return std::min(steps, most_steps.value_or(steps));
}

std::int64_t Growth::fair_steps(std::int64_t trials) const {
  const auto count = static_cast<double>(std::max<std::int64_t>(trials, 1));
  const double share = steps_to(*this, total.cpu / count, total.gpu / count);
  return std::min(free_steps(), down(std::ceil(share - kTolerance)));
}

std::int64_t Growth::kept_steps(const Resources& request) const {
  return std::min(free_steps(), down(steps_to(*this, request.cpu, request.gpu)));
}

}  // namespace tunewright
