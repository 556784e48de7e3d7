#pragma once

#include <cstdint>
#include <limits>

namespace tunewright {

// SplitMix64 (Steele, Lea and Flood 2014), with distributions of our own: the standard library's
// differ between implementations, and a stored seed must give the same draws everywhere.
class Rng {
 public:
  using result_type = std::uint64_t;

  explicit Rng(std::uint64_t state = 0) : state_(state) {}
  // An independent generator for each stream, such as a trial's number.
  Rng(std::uint64_t seed, std::uint64_t stream) : state_(mix(mix(seed + kGamma) ^ stream)) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() { return mix(state_ += kGamma); }

  // In [0, 1).
  double uniform() { return static_cast<double>((*this)() >> 11U) * 0x1.0p-53; }
  double uniform(double low, double high) { return low + ((high - low) * uniform()); }
  bool chance(double probability) { return uniform() < probability; }
  // In [0, bound), for bound > 0.
  std::uint64_t below(std::uint64_t bound);
  double normal();

  // Rng(state()) continues the sequence.
  [[nodiscard]] std::uint64_t state() const { return state_; }

 private:
  static constexpr std::uint64_t kGamma = 0x9e3779b97f4a7c15U;
  static constexpr std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }

  std::uint64_t state_;
};

}  // namespace tunewright
