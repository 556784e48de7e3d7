#include "model/varied.h"

#include <string>

#include "base/values.h"

namespace tunewright {
namespace {

const Value* find_below(const Value& parent, std::string_view key);

// A name may itself hold a '/', so it is compared with the start of the key.
const Value* find_through(std::string_view name, const Value& child, std::string_view key) {
  if (name == key) {
    return &child;
  }
  const bool is_parent = key.starts_with(name) && key[name.size()] == '/';
  return is_parent ? find_below(child, key.substr(name.size() + 1)) : nullptr;
}

const Value* find_below(const Value& parent, std::string_view key) {
  if (parent.is_map()) {
    return find_parameter(parent.as_map(), key);
  }
  for (std::size_t index = 0; parent.is_list() && index < parent.as_list().items.size(); ++index) {
    if (const Value* found =
            find_through(std::to_string(index), parent.as_list().items[index], key)) {
      return found;
    }
  }
  return nullptr;
}

}  // namespace

const Value* find_parameter(const Map& config, std::string_view key) {
  for (const Entry& entry : config) {
    if (const Value* found = find_through(entry.key, entry.value, key)) {
      return found;
    }
  }
  return nullptr;
}

void set_config(TrialPlan& plan, Map config) {
  Map varied;
  for (const Entry& entry : plan.varied) {
    if (const Value* value = find_parameter(config, entry.key)) {
      varied.append({entry.key, *value});
    }
  }
  for_each_flat(config, [&](std::string_view key, const Value& value) {
    const Value* before = plan.config.find_flat(key);
    if (before == nullptr || *before != value) {
      varied.set(key, value);
    }
  });
  plan.varied = std::move(varied);
  plan.config = std::move(config);
}

}  // namespace tunewright
