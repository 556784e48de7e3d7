#include "driver/options.h"

#include <type_traits>

namespace tunewright {
namespace {

// Null for an option that is not set.
template <typename Field>
Value stored_value(const Field& field) {
  if constexpr (requires { field.has_value(); }) {
    return field ? stored_value(*field) : Value();
  } else if constexpr (std::is_arithmetic_v<Field> || std::is_same_v<Field, std::string>) {
    return field;
  } else if constexpr (requires { typename Field::mapped_type; }) {
    Map map;
    for (const auto& [key, item] : field) {
      map.set(key, item);
    }
    return map;
  } else {
    return List{{field.begin(), field.end()}};
  }
}

}  // namespace

std::string spell(Door door, std::string_view name) {
  std::string spelling(name);
  for_each_option([&](const OptionInfo& option, const auto& /*field*/) {
    if (name == option.name) {
      spelling = option.spelling(door);
    }
  });
  return spelling;
}

Map describe_options(const ExperimentSpec& spec) {
  Map options;
  for_each_option([&](const OptionInfo& option, const auto& field) {
    if (option.is_stored) {
      options.set(option.name, stored_value(field(spec)));
    }
  });
  return options;
}

}  // namespace tunewright
