#include "schedule/restart_cost.h"

#include <algorithm>

#include "model/keys.h"

namespace tunewright {
namespace {

constexpr std::size_t kTimedSteps = 15;
constexpr double kNegligibleSeconds = 0.25;

void keep_latest(std::deque<double>& values, double value) {
  values.push_back(value);
  if (values.size() > kTimedSteps) {
    values.pop_front();
  }
}

double lower_median(std::deque<double> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

}  // namespace

void RestartCost::see(const Map& result, double progress) {
  const std::optional<double> seconds = result.number(keys::kTimeThisIter);
  if (!(seconds >= 0)) {
    return;
  }
  if (result.number("iterations_since_restore") == 1) {
    keep_latest(first_seconds_, *seconds);
  } else if (progress > 0) {
    keep_latest(later_seconds_, *seconds);
    keep_latest(later_progress_, progress);
  }
}

double RestartCost::value() const {
  if (first_seconds_.empty() || later_seconds_.empty()) {
    return 0;
  }
  const double step = lower_median(later_seconds_);
  const double extra = lower_median(first_seconds_) - step;
  return extra < kNegligibleSeconds ? 0 : lower_median(later_progress_) * extra / step;
}

void RestartCost::save(NumberWriter& writer) const {
  for (const std::deque<double>* values : {&first_seconds_, &later_seconds_, &later_progress_}) {
    writer.write_all(*values);
  }
}

void RestartCost::load(NumberReader& reader) {
  for (std::deque<double>* values : {&first_seconds_, &later_seconds_, &later_progress_}) {
    const std::vector<double> stored = reader.all();
    values->assign(stored.begin(), stored.end());
  }
}

}  // namespace tunewright
