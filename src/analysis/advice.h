#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "tunewright/value.h"

namespace tunewright::analysis {

class TrialFrame;

// Something in an experiment that calls for a change, and that chance is unlikely to explain.
struct Advice {
  enum class Kind : std::uint8_t { kEdge, kFailures, kGracePeriod };

  Kind kind = Kind::kEdge;
  std::string text;  // whole sentences; users' names and values in them are not escaped
  // For a range that is too narrow: the parameter's name, with a wider domain's description.
  Map wider;
};

// Advice needs at least this many trials that have ended.
inline constexpr std::size_t kMinForAdvice = 12;

// Both look at the same bounded sample of the trials. The second throws StorageError.
std::vector<Advice> advise(const TrialFrame& frame);
std::vector<Advice> advise(const std::filesystem::path& experiment);

}  // namespace tunewright::analysis
