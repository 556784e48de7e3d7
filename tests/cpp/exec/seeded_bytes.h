#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/random.h"

namespace tunewright {

// The same bytes for the same arguments. The period is prime, so misplaced chunks differ.
inline std::string seeded_bytes(std::uint64_t seed, std::size_t size) {
  constexpr std::size_t kPeriod = 251;
  Rng rng(seed);
  std::string bytes;
  while (bytes.size() < kPeriod) {
    bytes += static_cast<char>(rng());
  }
  while (bytes.size() < size) {
    bytes += bytes;
  }
  bytes.resize(size);
  return bytes;
}

// What the test worker saves at a step.
inline std::string weights_at(std::int64_t step) { return seeded_bytes(step, 20000 + step); }

}  // namespace tunewright
