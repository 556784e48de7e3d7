#pragma once

#include <functional>
#include <span>
#include <vector>

namespace tunewright {

struct Box {
  std::vector<double> low;
  std::vector<double> high;
};

// Returns the value at x, and sets the gradient.
using Differentiable = std::function<double(std::span<const double> x, std::span<double> gradient)>;

// The search ends when any one of these limits is reached.
struct MinimiseOptions {
  int iterations = 100;
  double gradient_tolerance = 1e-6;  // on the largest projected gradient
  double progress_tolerance = 0;     // on the gain over the last three improvements
};

// Moves x to a local minimum in the box by L-BFGS-B, and returns the value there. Where the search
// breaks down, or the function throws or is not finite, x is the best point that it saw.
double minimise(const Differentiable& function, std::vector<double>& x, const Box& box,
                const MinimiseOptions& options = {});

}  // namespace tunewright
