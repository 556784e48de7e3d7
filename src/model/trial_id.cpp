#include "model/trial_id.h"

#include <fmt/format.h>

namespace tunewright {

std::string make_trial_id(std::uint64_t run_id, TrialId number, bool is_adaptive) {
  if (!is_adaptive) {
    return fmt::format("{:05x}_{:05}", run_id & 0xFFFFFU, number);
  }
  // Multiplying by an odd number permutes the 32-bit words, so no two trials share an id.
  constexpr std::uint64_t kOdd = 0x9E3779B1U;
  return fmt::format(
      "{:08x}", static_cast<std::uint32_t>(run_id + (static_cast<std::uint64_t>(number) * kOdd)));
}

}  // namespace tunewright
