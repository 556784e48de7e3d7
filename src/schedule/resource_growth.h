#pragma once

#include <cstdint>
#include <optional>

#include "tunewright/trial.h"

namespace tunewright {

// How a trial's request may grow into idle resources, by whole steps. Only CPUs and GPUs count.
struct Growth {
  Resources base;  // the trial never gets less
  Resources step;
  std::optional<std::int64_t> most_steps;
  Resources total;   // what all trials may use together
  Resources others;  // what the other live trials ask for

  // The steps that fit beside the others.
  [[nodiscard]] std::int64_t free_steps() const;
  // Those of them that an equal share among so many trials allows. The share is rounded up, so
  // that a remainder is used by whoever comes first.
  [[nodiscard]] std::int64_t fair_steps(std::int64_t trials) const;
  // Those of them that a trial with this request has taken already.
  [[nodiscard]] std::int64_t kept_steps(const Resources& request) const;
};

}  // namespace tunewright
