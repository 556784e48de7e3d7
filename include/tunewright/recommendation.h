#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tunewright/trial.h"
#include "tunewright/value.h"

namespace tunewright {

// The config to use, and what to expect of it on a new seed.
struct Recommendation {
  // A 95% interval. It is infinite until some config has run twice, since the noise is unknown.
  struct Interval {
    double low = 0;
    double high = 0;
  };

  Map config;
  TrialId trial = 0;  // the config's best run
  // The mean of the config's reruns, without the first run, which was picked for its luck too. If
  // it has no reruns, the mean of its runs.
  double value = 0;
  Interval interval;
  std::int64_t runs = 0;

  // How much better `value` is than that of the defaults. Set once a config has run in which every
  // parameter has its default.
  std::optional<double> gain;
  std::optional<Interval> gain_interval;
  bool beats_defaults = false;  // all of the gain's interval is above 0

  std::string summary;  // all this in a sentence or two, without the config
};

}  // namespace tunewright
