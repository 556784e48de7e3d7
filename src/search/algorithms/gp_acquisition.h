#pragma once

#include <optional>
#include <span>
#include <vector>

#include "search/algorithms/gp_models.h"
#include "search/numerics/improvement.h"

namespace tunewright {

// What a trial at an input is worth: the log of its expected improvement, in hypervolume if there
// are several objectives, plus the log of its chance to meet the constraints. Until a trial has met
// them, only that chance counts. Running trials are believed to end as predicted.
class Acquisition {
 public:
  // Only what a trial gains beyond `margin`, in standard deviations of the losses, counts.
  Acquisition(const GpData& data, std::vector<GaussianProcess> models, double margin);

  [[nodiscard]] std::vector<double> at(const Points& inputs) const;
  // Also sets the gradient by the input.
  double at(std::span<const double> input, std::span<double> gradient) const;

 private:
  // The predicted losses of the feasible trials, finished or running.
  std::vector<std::vector<double>> believe_trials(const GpData& data);
  double combine(std::span<const Prediction> predictions, std::span<Sloped> slopes) const;

  std::size_t objectives_;
  std::vector<GaussianProcess> models_;
  std::optional<ImprovementRegion> region_;
};

}  // namespace tunewright
