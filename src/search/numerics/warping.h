#pragma once

#include <span>
#include <vector>

namespace tunewright {

// Losses after a rising transformation that makes them fit for a Gaussian process.
struct Warped {
  std::vector<double> targets;  // finite, with mean 0 and, unless all are equal, variance 1
  // The sum of the logs of the transformation's slopes, up to a term that only the losses decide.
  // With it, likelihoods under different transformations compare.
  double log_slopes = 0;
};

// Measures losses from the least, in units of the median's distance from it. They stay as they are
// up to `knee`, and beyond it grow like softness * log(1 + excess / softness), so that a few
// diverged runs cannot flatten all other differences. NaN and infinity land past the worst finite
// loss, and minus infinity on the best.
Warped warp_losses(std::span<const double> losses, double softness, double knee = 0);

// Compresses violations on both sides of 0, which stays the limit. The root mean square becomes 1.
std::vector<double> warp_violations(std::span<const double> violations);

}  // namespace tunewright
