#pragma once

#include <cstdint>
#include <limits>
#include <unordered_map>
#include <vector>

#include "schedule/point_counter.h"
#include "schedule/state.h"

namespace tunewright {

// The running average of every trial, as a function of time. A trial has an average at the times up
// to its most recently recorded one: the mean of its scores from `start` to that time.
//
// Each function is a row of horizontal segments. Their two ends are kept as points, so the averages
// above a score at some time are counted, not visited.
class RunningAverages {
 public:
  // How the averages of a trial's peers, at some time, lie around a score.
  struct Split {
    std::int64_t peers = 0;
    std::int64_t above = 0;
  };

  explicit RunningAverages(double start) : start_(start) {}

  // A NaN score advances the trial's time and leaves its average unchanged.
  void record(TrialId trial, double time, double score);
  Split split(TrialId trial, double time, double score);
  // Halfway between the peers' nearest averages on either side of the score. Visits every trial.
  [[nodiscard]] double middle_around(TrialId trial, double time, double score) const;

  [[nodiscard]] Value save() const;
  void load(const Value& state);

 private:
  struct Step {
    double time;
    double score;
    double sum;  // of the scores up to this one
  };

  struct Curve {
    std::vector<Step> steps;                                // by time
    double end = -std::numeric_limits<double>::infinity();  // just past the last recorded time

    [[nodiscard]] std::size_t steps_up_to(double time) const;
    // The mean of the first `count` scores; NaN if `count` is 0.
    [[nodiscard]] double mean(std::size_t count) const;
    [[nodiscard]] double average_at(double time) const;
    void insert(double time, double score);
    // Adds both ends of each segment from this time on. Swapping the counters cancels them.
    void add_segments(double from, PointCounter& opened, PointCounter& closed) const;
  };

  double start_;
  std::unordered_map<TrialId, Curve> curves_;
  PointCounter opened_;
  PointCounter closed_;
};

}  // namespace tunewright
