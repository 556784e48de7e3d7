#include "base/random.h"

#include <cmath>
#include <numbers>

namespace tunewright {

std::uint64_t Rng::below(std::uint64_t bound) {
  // Draws under 2^64 mod bound would favour small results.
  const std::uint64_t least = (0 - bound) % bound;
  std::uint64_t draw = (*this)();
  while (draw < least) {
    draw = (*this)();
  }
  return draw % bound;
}

// The Box-Muller transform. The second variate is dropped, so that the state stays one word.
double Rng::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

}  // namespace tunewright
