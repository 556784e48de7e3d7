#pragma once

#include <span>
#include <vector>

#include "search/algorithms/history.h"
#include "search/numerics/parzen.h"

namespace tunewright {

// A Parzen density whose kernels are centred on weighted trials. TPE and BOHB draw candidates from
// it and score them with it.
class KernelSet {
 public:
  struct Moments {
    double mean = 0.5;
    double deviation = 0;
    double count = 0;  // how many centres have this axis active
  };

  explicit KernelSet(const Domain& domain) : domain_(&domain), density_(domain.size()) {}

  // `centre` must outlive the set.
  void add(const EncodedPoint& centre, double weight);

  [[nodiscard]] const Parzen& density() const { return density_; }
  [[nodiscard]] Moments moments(std::size_t axis) const;
  // Draws points from the density, snapped to the domain, and returns their coordinates in a row.
  [[nodiscard]] std::vector<double> draw(std::size_t count, std::span<const Bandwidth> bandwidths,
                                         Rng& rng) const;

 private:
  // Null for the uniform prior.
  [[nodiscard]] const EncodedPoint* draw_centre(Rng& rng) const;

  const Domain* domain_;
  Parzen density_;
  std::vector<const EncodedPoint*> centres_;
  std::vector<double> weights_;
  std::vector<double> running_weights_;
};

}  // namespace tunewright
