#include "schedule/policy_log.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "model/tags.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::string_view kPerturbed = "@perturbed[";

std::int64_t iteration_of(const Value& value) {
  const bool is_small_float =
      value.is_float() && value.as_double() >= 0 && value.as_double() < 1e18;
  return is_small_float ? static_cast<std::int64_t>(value.as_double()) : value.as_int();
}

Exploit parse_line(std::string_view line) {
  const Value parsed = parse_json(line);
  const std::vector<Value>& items = parsed.as_list().items;
  if (items.size() != 6 && items.size() != 7) {
    throw InvalidArgument(fmt::format("expected a list of 6 or 7 items, got {}", items.size()));
  }
  return {items[0].as_string(),
          items[1].as_string(),
          iteration_of(items[2]),
          iteration_of(items[3]),
          items[4].as_map(),
          items[5].as_map(),
          iteration_of(items[items.size() == 7 ? 6 : 3])};
}

}  // namespace

std::string to_line(const Exploit& exploit) {
  List line{{exploit.trial_tag, exploit.donor_tag, exploit.trial_iteration, exploit.donor_iteration,
             exploit.donor_config, exploit.new_config}};
  if (exploit.offer_iteration != exploit.donor_iteration) {
    line.items.emplace_back(exploit.offer_iteration);
  }
  return to_json(std::move(line));
}

std::vector<Exploit> parse_policy(std::string_view text, std::string_view file_name) {
  std::vector<Exploit> exploits;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) {
      continue;
    }
    try {
      exploits.push_back(parse_line(line));
    } catch (const InvalidArgument& error) {
      throw InvalidArgument(fmt::format("line {} of the policy file {} is malformed: {}", number,
                                        file_name, error.what()));
    }
  }
  return exploits;
}

std::string perturbed_tag(std::string_view tag, const Map& config, std::vector<std::string> keys) {
  std::sort(keys.begin(), keys.end());
  std::string values;
  for (const std::string& key : keys) {
    if (const Value* value = config.find(key)) {
      values += fmt::format("{}{}={}", values.empty() ? "" : ",", tag_text(key), tag_text(*value));
    }
  }
  return fmt::format("{}{}{}]", tag, kPerturbed, values);
}

std::string original_tag(const std::string& tag) { return tag.substr(0, tag.find(kPerturbed)); }

}  // namespace tunewright
