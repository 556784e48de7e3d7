#pragma once

#include <string>
#include <vector>

// Finds settings that cannot take effect. The rules read the descriptions that the experiment
// stores, so they hold for every door and for subclasses of the built-in policies.
namespace tunewright {

// A policy does nothing unless results have a number under this key.
struct RequiredKey {
  std::string key;
  std::string role;  // for the message, such as "the scheduler's time_attr"
  // If set, `key` must come in the same result as this key.
  std::string along_with;
};

// A policy does nothing unless some trial goes on after `key` has reached `threshold`.
struct RequiredProgress {
  std::string key;
  double threshold = 0;
  std::string policy;  // for the message, such as "the scheduler 'pbt'"
  std::string option;  // the option that sets the threshold
};

struct Findings {
  std::vector<std::string> warnings;  // certain before the first trial
  std::vector<RequiredKey> keys;
  std::vector<RequiredProgress> progress;
};

}  // namespace tunewright
