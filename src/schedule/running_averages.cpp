#include "schedule/running_averages.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tunewright {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNoAverage = std::numeric_limits<double>::quiet_NaN();

// Keeps a time below the largest double, so that a curve can end just past it.
double finite(double time) { return std::min(time, std::numeric_limits<double>::max()); }

}  // namespace

std::size_t RunningAverages::Curve::steps_up_to(double time) const {
  const auto after = std::partition_point(steps.begin(), steps.end(),
                                          [time](const Step& step) { return step.time <= time; });
  return static_cast<std::size_t>(after - steps.begin());
}

double RunningAverages::Curve::mean(std::size_t count) const {
  return count == 0 ? kNoAverage : steps[count - 1].sum / static_cast<double>(count);
}

double RunningAverages::Curve::average_at(double time) const {
  return time < end ? mean(steps_up_to(time)) : kNoAverage;
}

void RunningAverages::Curve::insert(double time, double score) {
  const std::size_t place = steps_up_to(time);
  steps.insert(steps.begin() + static_cast<std::ptrdiff_t>(place), {time, score, 0});
  for (std::size_t i = place; i < steps.size(); ++i) {
    steps[i].sum = (i == 0 ? 0 : steps[i - 1].sum) + steps[i].score;
  }
}

void RunningAverages::Curve::add_segments(double from, PointCounter& opened,
                                          PointCounter& closed) const {
  for (std::size_t count = steps_up_to(from); from < end; ++count) {
    const double to = count < steps.size() ? std::min(steps[count].time, end) : end;
    if (const double average = mean(count); from < to && !std::isnan(average)) {
      opened.add(from, average);
      closed.add(to, average);
    }
    from = to;
  }
}

void RunningAverages::record(TrialId trial, double time, double score) {
  Curve& curve = curves_[trial];
  const double changed_from = std::min(finite(time), curve.end);
  curve.add_segments(changed_from, closed_, opened_);
  if (time >= start_ && !std::isnan(score)) {
    curve.insert(finite(time), score);
  }
  curve.end = std::nextafter(finite(time), kInfinity);
  curve.add_segments(changed_from, opened_, closed_);
}

RunningAverages::Split RunningAverages::split(TrialId trial, double time, double score) {
  const PointCounter::Count opened = opened_.count(finite(time), score);
  const PointCounter::Count closed = closed_.count(finite(time), score);
  Split split{opened.left - closed.left, opened.upper_left - closed.upper_left};
  if (const double own = curves_[trial].average_at(finite(time)); !std::isnan(own)) {
    split.peers -= 1;
    split.above -= own > score ? 1 : 0;
  }
  return split;
}

double RunningAverages::middle_around(TrialId trial, double time, double score) const {
  double below = -kInfinity;
  double above = kInfinity;
  for (const auto& [peer, curve] : curves_) {
    const double average = peer == trial ? kNoAverage : curve.average_at(finite(time));
    if (average > score) {
      above = std::min(above, average);
    } else if (average <= score) {
      below = std::max(below, average);
    }
  }
  return std::midpoint(below, above);
}

Value RunningAverages::save() const {
  NumberWriter writer;
  for (const TrialId trial : sorted_trials(curves_)) {
    const Curve& curve = curves_.at(trial);
    writer.write(trial, curve.end, curve.steps.size());
    for (const Step& step : curve.steps) {
      writer.write(step.time, step.score);
    }
  }
  return writer.packed();
}

void RunningAverages::load(const Value& state) {
  *this = RunningAverages(start_);
  for (NumberReader reader(state); !reader.done();) {
    Curve& curve = curves_[reader.integer()];
    curve.end = reader.number();
    for (std::int64_t left = reader.integer(); left > 0; --left) {
      const double time = reader.number();
      curve.insert(time, reader.number());
    }
    curve.add_segments(-kInfinity, opened_, closed_);
  }
}

}  // namespace tunewright
