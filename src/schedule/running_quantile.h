#pragma once

#include <optional>
#include <vector>

#include "schedule/state.h"

namespace tunewright {

// The score that cuts off the best 1/factor of a growing sample, interpolated linearly. Two heaps
// meet at the cut, so reading is O(1) and adding O(log n).
class RunningQuantile {
 public:
  explicit RunningQuantile(double factor) : factor_(factor) {}

  // Takes any number but NaN.
  void add(double score);
  // Nothing while the sample is empty. Never NaN.
  [[nodiscard]] std::optional<double> value() const;

  void save(NumberWriter& writer) const;
  void load(NumberReader& reader);

 private:
  // The fractional index of the cut in the sorted sample.
  [[nodiscard]] double position() const;

  double factor_;
  std::vector<double> lower_;  // a max-heap of the scores up to the cut
  std::vector<double> upper_;  // a min-heap of the rest
};

}  // namespace tunewright
