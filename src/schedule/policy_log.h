#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tunewright/value.h"

// The policy files and tags that population based training writes and PbtReplay reads.
namespace tunewright {

// One line of a policy file.
struct Exploit {
  std::string trial_tag;
  std::string donor_tag;
  std::int64_t trial_iteration = 0;
  std::int64_t donor_iteration = 0;
  Map donor_config;
  Map new_config;
  std::int64_t offer_iteration = 0;  // of the copied checkpoint; written only where it differs
};

std::string to_line(const Exploit& exploit);
// Skips blank lines. Throws InvalidArgument, naming the file and the line, for a malformed one.
std::vector<Exploit> parse_policy(std::string_view text, std::string_view file_name);

// "<tag>@perturbed[k1=v1,k2=v2]", over those of the keys that the config has, sorted.
std::string perturbed_tag(std::string_view tag, const Map& config, std::vector<std::string> keys);
// The tag without what perturbed_tag added.
std::string original_tag(const std::string& tag);

}  // namespace tunewright
