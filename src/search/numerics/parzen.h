#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace tunewright {

// The shape of a Parzen kernel along one axis.
struct Bandwidth {
  // For a number in [0, 1], a Gaussian's standard deviation. For a choice, the share of the kernel
  // that is spread evenly over all choices.
  double width = 1;
  std::size_t choices = 0;  // 0 for a number
  bool optional = false;    // some centres lack this axis
};

// A density of weighted product kernels of one shape, plus a uniform prior of weight 1. Kernels are
// not truncated at the bounds, because the lost mass nearly cancels in a ratio of two such
// densities. A kernel stores only its centre, so changing the bandwidths costs nothing.
class Parzen {
 public:
  explicit Parzen(std::size_t dimensions = 0) : dimensions_(dimensions) {}

  // Adds or replaces a kernel. A centre holds NaN on the axes that it lacks.
  void set(std::size_t kernel, std::span<const double> centre, double weight);
  // A weight of 0 leaves the kernel out.
  void set_weight(std::size_t kernel, double weight);

  // The log density at each query, over the axes where the query is not NaN. `queries` holds their
  // coordinates in a row.
  [[nodiscard]] std::vector<double> log_densities(std::span<const Bandwidth> bandwidths,
                                                  std::span<const double> queries) const;

 private:
  // Column 0 holds the weights.
  float& cell(std::size_t kernel, std::size_t column);

  std::size_t dimensions_;
  std::vector<float> blocks_;
  std::vector<double> weights_;
  double total_weight_ = 0;
};

}  // namespace tunewright
