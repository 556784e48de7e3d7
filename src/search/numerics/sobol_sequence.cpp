#include "search/numerics/sobol_sequence.h"

#include <algorithm>
#include <boost/random/sobol.hpp>

#include "base/random.h"

namespace tunewright {
namespace {

constexpr unsigned kBits = 32;

// Flips each digit by a hash of the digits above it, which preserves the stratification.
std::uint32_t scramble(std::uint32_t digits, std::uint64_t seed) {
  std::uint32_t flips = 0;
  std::uint64_t node = 1;
  for (unsigned bit = kBits; bit-- > 0;) {
    flips |= static_cast<std::uint32_t>(Rng(seed ^ node)() & 1U) << bit;
    node = (node << 1U) | ((digits >> bit) & 1U);
  }
  return digits ^ flips;
}

}  // namespace

SobolSequence::SobolSequence(std::size_t dimensions, std::uint64_t seed)
    : dimensions_(dimensions), seed_(seed), directions_(kBits) {
  const std::size_t tabulated =
      std::clamp<std::size_t>(dimensions, 1, boost::random::default_sobol_table::max_dimension);
  boost::random::sobol_engine<std::uint32_t, kBits> engine(tabulated);
  for (unsigned bit = 0; bit < kBits; ++bit) {
    // The engine runs in Gray-code order and skips the origin, so this is the point whose index has
    // only that bit.
    engine.seed(static_cast<std::uint32_t>((std::uint64_t{2} << bit) - 2));
    directions_[bit].resize(tabulated);
    std::ranges::generate(directions_[bit], std::ref(engine));
  }
}

std::vector<double> SobolSequence::at(std::uint64_t index) const {
  std::vector<double> point(dimensions_);
  for (std::size_t dimension = 0; dimension < dimensions_; ++dimension) {
    Rng rng(~seed_, dimension);
    std::uint32_t digits = 0;
    if (dimension < directions_[0].size()) {
      for (unsigned bit = 0; bit < kBits && (index >> bit) != 0; ++bit) {
        digits ^= ((index >> bit) & 1U) != 0 ? directions_[bit][dimension] : 0;
      }
    } else {
      digits = static_cast<std::uint32_t>(Rng(rng(), index)());
    }
    point[dimension] = (scramble(digits, rng()) + 0.5) * 0x1.0p-32;
  }
  return point;
}

}  // namespace tunewright
