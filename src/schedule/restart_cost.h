#pragma once

#include <deque>

#include "schedule/state.h"

namespace tunewright {

// Estimates what a pause costs, from how much longer a trial's first step takes after a start.
class RestartCost {
 public:
  // `progress` is how far the result has advanced its trial, in the scheduler's time.
  void see(const Map& result, double progress);
  // In the scheduler's time. 0 while it is unknown, or too small to tell from jitter.
  [[nodiscard]] double value() const;

  void save(NumberWriter& writer) const;
  void load(NumberReader& reader);

 private:
  // The latest few of each.
  std::deque<double> first_seconds_;
  std::deque<double> later_seconds_;
  std::deque<double> later_progress_;
};

}  // namespace tunewright
