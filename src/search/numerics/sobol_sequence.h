#pragma once

#include <cstdint>
#include <vector>

namespace tunewright {

// A Sobol sequence with hashed Owen scrambling (Burley 2020), addressed by index.
class SobolSequence {
 public:
  SobolSequence() = default;
  SobolSequence(std::size_t dimensions, std::uint64_t seed);

  // A point strictly inside the unit cube.
  [[nodiscard]] std::vector<double> at(std::uint64_t index) const;

 private:
  std::size_t dimensions_ = 0;
  std::uint64_t seed_ = 0;
  std::vector<std::vector<std::uint32_t>> directions_;  // by bit of the index, then by dimension
};

}  // namespace tunewright
