#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tunewright/trial.h"
#include "tunewright/value.h"

// The parts of a trial's memo that more than its source reads, and the trial's seed.
namespace tunewright {

inline constexpr std::string_view kRerunKey = "rerun";
// True for a config in which every parameter has its default.
inline constexpr std::string_view kDefaultsKey = "defaults";
// Present for a config that the user has added. It runs besides the samples.
inline constexpr std::string_view kAddedKey = "added";

// A normal belief about the mean loss of the config that `trial` ran first.
struct Belief {
  TrialId trial = 0;
  double mean = 0;
  double variance = 0;
};

// A full training has been done once the result's `key` has reached `length`.
struct FullLength {
  std::string key;
  double length = 0;

  [[nodiscard]] bool is_reached_by(const Map& result) const { return result.number(key) >= length; }
};

// A further run of an earlier trial's config. Schedulers leave it alone.
struct Rerun {
  TrialId of = 0;
  std::int64_t round = 1;  // how many runs of the config came before
  std::optional<FullLength> until;
  // What the other configs' results said about each contender, when this run was planned.
  std::vector<Belief> priors;

  [[nodiscard]] Value to_value() const;
  static std::optional<Rerun> in(const Value& memo);
};

bool is_rerun(const Value& memo);
bool is_added(const Value& memo);
bool runs_defaults(const Value& memo);

// In [0, 2^31), which every library takes. No two trials of an experiment have the same seed,
// except the reruns of one round, which are then compared on equal terms.
std::int64_t trial_seed(std::uint64_t experiment_seed, TrialId trial, const Value& memo);

}  // namespace tunewright
