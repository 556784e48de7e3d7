#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/random.h"

namespace tunewright {

// The Gaussian of CMA-ES with the active update (Hansen 2016, arXiv:1604.00772). It accepts points
// that it did not draw, and shortens steps that are too long for it (Hansen 2011).
class Cma {
 public:
  using Sample = std::span<const double>;

  // Starts with a diagonal covariance. Needs at least one dimension and a population of at least
  // four.
  Cma(const std::vector<double>& mean, const std::vector<double>& deviations,
      std::size_t population);
  Cma(Cma&& other) noexcept;
  Cma& operator=(Cma&& other) noexcept;
  ~Cma();

  [[nodiscard]] std::vector<double> draw(Rng& rng) const;
  // Learns from one population, best first. Afterwards no coordinate's deviation is below its
  // floor.
  void update(std::span<const Sample> ranked, std::span<const double> floors);

  [[nodiscard]] std::vector<double> mean() const;
  // Whether the Gaussian has become too small, too large or too ill-conditioned to be useful.
  [[nodiscard]] bool is_degenerate() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tunewright
