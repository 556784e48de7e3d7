#pragma once

#include <vector>

#include "search/algorithms/domain.h"
#include "search/numerics/gaussian_process.h"
#include "search/numerics/minimise.h"

namespace tunewright {

// How a Gaussian process sees the points of a domain. Its input holds, in this order:
//
// - The axes. An inactive number is set to the middle of its range, and an inactive choice to an
//   extra choice; the parent's axis tells the branches apart.
// - Each choice among numbers once more, without its order. The length scales of the two forms
//   tell how much the order means.
// - Under early stopping, the trial's progress, so that an early loss is not taken for a final one.
class GpInputs {
 public:
  GpInputs(const Domain& domain, bool has_progress)
      : domain_(&domain), has_progress_(has_progress) {}

  [[nodiscard]] std::size_t size() const {
    return domain_->size() + domain_->ordered_axes().size() + (has_progress_ ? 1 : 0);
  }
  [[nodiscard]] std::vector<double> at(EncodedPoint encoded) const;  // at full progress
  // For the kernel's parameters and the noise, given standardised targets at points in the box.
  [[nodiscard]] std::vector<Prior> priors(const Box& box, bool is_noisy) const;

 private:
  const Domain* domain_;
  bool has_progress_;
};

}  // namespace tunewright
