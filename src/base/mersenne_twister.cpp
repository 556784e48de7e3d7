#include "base/mersenne_twister.h"

#include <cstddef>

// The constants are those of MT19937 (Matsumoto and Nishimura 1998) and of its init_by_array.
namespace tunewright {
namespace {

constexpr std::size_t kTwisterWords = std::tuple_size_v<TwisterState>;
constexpr std::size_t kMiddleWord = 397;
constexpr std::uint32_t kTopBit = 0x80000000U;
constexpr std::uint32_t kTwistMatrix = 0x9908b0dfU;

constexpr int kMaxTwists = 1 << 15;
constexpr std::size_t kMaxSeedWords = 128;

std::uint32_t scramble(std::uint32_t word, std::uint32_t factor) {
  return (word ^ (word >> 30U)) * factor;
}

// The top bit of the old word at `index`, joined with the other bits of the old word after it.
std::uint32_t joined_bits(const TwisterState& state, std::size_t index) {
  const std::uint32_t mixed = state[index] ^ state[(index + kMiddleWord) % kTwisterWords];
  return (mixed & kTopBit) != 0 ? ((mixed ^ kTwistMatrix) << 1U) | 1U : mixed << 1U;
}

void untwist(TwisterState& state) {
  for (std::size_t index = kTwisterWords; index-- > 0;) {
    const std::uint32_t top = joined_bits(state, index) & kTopBit;
    const std::size_t previous = (index + kTwisterWords - 1) % kTwisterWords;
    state[index] = top | (joined_bits(state, previous) & ~kTopBit);
  }
}

// Undoes the two passes of init_by_array, which leaves the seed's words over and over.
bool has_repeated_seed(const TwisterState& state) {
  constexpr std::size_t kFirst = 4;  // the passes visit the words before it twice
  std::array<std::uint32_t, kFirst + kMaxSeedWords + 2> seed{};
  std::uint32_t initial = 19650218U;
  std::uint32_t previous = 0;
  for (std::uint32_t index = 1; index < seed.size(); ++index) {
    initial = scramble(initial, 1812433253U) + index;
    const std::uint32_t word = (state[index] + index) ^ scramble(state[index - 1], 1566083941U);
    seed[index] = word - (initial ^ scramble(previous, 1664525U));
    previous = word;
  }
  for (std::size_t index = kFirst + 1; index + 1 < seed.size(); ++index) {
    if (seed[index] == seed[kFirst] && seed[index + 1] == seed[kFirst + 1]) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_seeded_twister(TwisterState state) {
  // Seeding sets the first word to this, so nothing has been drawn.
  const int twists = state[0] == kTopBit ? 0 : kMaxTwists;
  for (int undone = 0; undone < twists && !has_repeated_seed(state); ++undone) {
    untwist(state);
  }
  return has_repeated_seed(state);
}

}  // namespace tunewright
