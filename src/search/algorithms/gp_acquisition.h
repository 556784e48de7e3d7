#pragma once

#include <optional>
#include <span>
#include <vector>

#include "search/algorithms/gp_models.h"
#include "search/algorithms/preferences.h"
#include "search/numerics/improvement.h"

namespace tunewright {

// The acquisition function: the log of the expected improvement, in hypervolume if there are
// several objectives, plus the log of the probability of meeting the constraints and the
// preferences. Until some trial has met them, only that probability counts. Unfinished trials are
// assumed to end as predicted.
class Acquisition {
 public:
  // Only improvement beyond `margin`, in standard deviations of the losses, counts.
  Acquisition(const GpData& data, std::vector<GaussianProcess> models, double margin,
              const Preferences& preferences);

  [[nodiscard]] std::vector<double> at(const Points& inputs) const;
  // Also sets the gradient with respect to the input.
  double at(std::span<const double> input, std::span<double> gradient) const;

 private:
  // The predicted losses of the feasible trials, finished or not. Adds the unfinished ones to
  // the models.
  std::vector<std::vector<double>> predict_outcomes(const GpData& data);
  double combine(std::span<const Prediction> predictions, std::span<ValueAndGradient> slopes) const;

  std::size_t objectives_;
  const Preferences& preferences_;
  std::vector<GaussianProcess> models_;
  std::optional<ImprovementRegion> region_;
};

}  // namespace tunewright
