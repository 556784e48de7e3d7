#pragma once

#include <span>
#include <vector>

namespace tunewright {

// Losses after a monotonic transformation that makes them suitable for a Gaussian process.
struct Warped {
  std::vector<double> targets;  // finite, with mean 0 and, unless all are equal, variance 1
  // The log Jacobian of the transformation, up to a term that depends only on the losses. Adding it
  // makes likelihoods under different transformations comparable.
  double log_jacobian = 0;
};

// Scales the losses so that the minimum is 0 and the median 1. Up to `knee` they are then
// unchanged, and beyond it they grow like softness * log(1 + excess / softness), so that a few
// diverged runs cannot flatten all other differences. NaN and infinity map past the worst finite
// loss, and minus infinity to the best.
Warped warp_losses(std::span<const double> losses, double softness, double knee = 0);

// Compresses violations on both sides of 0, which stays the limit. The root mean square becomes 1.
std::vector<double> warp_violations(std::span<const double> violations);

}  // namespace tunewright
