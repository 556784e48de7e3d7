#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "base/random.h"
#include "search/numerics/kernel.h"
#include "tunewright/value.h"

namespace tunewright {

// a * exp(-|x - x'|^2 / l) * (1 - e)^(|t - t'| / 2), where t is the first coordinate and x the
// rest. The parameters are the logs of a, l and e.
std::unique_ptr<Kernel> make_time_varying_kernel(std::span<const double> parameters);

// PB2's model of how fast a score rises under given hyperparameters, which drifts as training goes
// on: a time-varying GP bandit (Parker-Holder et al. 2020, arXiv:2002.02518).
class GainModel {
 public:
  // A trial's time and score at the start of an interval.
  struct Context {
    double time = 0;
    double score = 0;
  };
  // All finite. Hyperparameters are scaled to [0, 1].
  struct Sample {
    Context context;
    std::vector<double> hyperparameters;
    double gain = 0;  // per unit of time
  };

  void add(Sample sample);
  [[nodiscard]] bool empty() const { return samples_.empty(); }
  // The hyperparameters with the highest upper confidence bound. They count as pending until a
  // sample with a later time arrives, so that the next proposal differs.
  std::vector<double> propose(const Context& context, Rng& rng);

  [[nodiscard]] Value save() const;
  static GainModel load(const Value& state);

 private:
  void refit();

  std::deque<Sample> samples_;      // the newest first
  std::vector<double> parameters_;  // the kernel's and the noise's; empty before the first fit
  std::int64_t window_ = 0;         // how many of the samples the model uses, at most
  std::int64_t added_since_fit_ = 0;
  double latest_time_ = 0;
  std::deque<std::vector<double>> pending_;  // since latest_time_ last rose
};

}  // namespace tunewright
