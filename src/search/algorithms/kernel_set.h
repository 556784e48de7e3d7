#pragma once

#include <span>
#include <vector>

#include "search/algorithms/history.h"
#include "search/numerics/parzen.h"

namespace tunewright {

// Weighted trials as the centres of Parzen kernels: what TPE and BOHB draw from and score with.
class KernelSet {
 public:
  struct Spread {
    double mean = 0.5;
    double deviation = 0;
    double count = 0;  // of the centres that have the axis
  };

  explicit KernelSet(const Domain& domain) : domain_(&domain), density_(domain.size()) {}

  // `centre` must outlive the set.
  void add(const Place& centre, double weight);

  [[nodiscard]] const Parzen& density() const { return density_; }
  [[nodiscard]] Spread spread(std::size_t axis) const;
  // Draws places from the density, snapped to the domain, and lays them end to end.
  [[nodiscard]] std::vector<double> draw(std::size_t count, std::span<const Bandwidth> bandwidths,
                                         Rng& rng) const;

 private:
  // Null for the uniform prior.
  [[nodiscard]] const Place* draw_centre(Rng& rng) const;

  const Domain* domain_;
  Parzen density_;
  std::vector<const Place*> centres_;
  std::vector<double> weights_;
  std::vector<double> running_weights_;
};

}  // namespace tunewright
