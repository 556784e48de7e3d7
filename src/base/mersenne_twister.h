#pragma once

#include <array>
#include <cstdint>

namespace tunewright {

using TwisterState = std::array<std::uint32_t, 624>;

// Whether a state of Python's Mersenne Twister comes from a seed that a program gave. Without one,
// Python fills the whole state from the system, while a given seed is short and is repeated to fill
// it. The state is run backwards to find that repetition, for up to 20 million words of output.
bool is_seeded_twister(TwisterState state);

}  // namespace tunewright
