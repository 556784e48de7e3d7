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
  Resources total;                   // what all trials may use together
  Resources others;                  // what the other live trials ask for
  std::optional<Resources> largest;  // on a cluster, the node that a request must still fit

  // How many steps fit beside the other trials' requests.
  [[nodiscard]] std::int64_t free_steps() const;
  // How many of the free steps an equal share among `trials` allows. The share is rounded up, so
  // the first trials to ask get the remainder.
  [[nodiscard]] std::int64_t fair_steps(std::int64_t trials) const;
  // How many of the free steps a trial with this request already has.
  [[nodiscard]] std::int64_t kept_steps(const Resources& request) const;
};

}  // namespace tunewright
