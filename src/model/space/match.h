#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tunewright/space.h"

// Finding values in configs, and the parts of a space that they came from.
namespace tunewright {

// "model" and "depth" give "model/depth".
std::string join_path(std::string_view path, std::string_view key);
// Whether `path` is `ancestor` or lies under it.
bool is_within(std::string_view path, std::string_view ancestor);
// Follows a flat key through maps and lists. Null if it is absent.
const Value* find_path(const Value& root, std::string_view path);
const Value* find_path(const Map& root, std::string_view path);

enum class Fit : std::uint8_t {
  kExact,
  // Ignores differences that saving and loading cause: 1 for 1.0, a list for a tuple, an object's
  // address and pickled bytes.
  kLoose,
  // Also lets a map leave keys out.
  kPartial,
};

bool fits(const Space& space, const Value& value, Fit fit);
// The first option of a choice or grid that the value fits best, and at least as well as `worst`.
std::optional<std::size_t> find_option(const Space& space, const Value& value, Fit worst);

// An opaque value's text without memory addresses.
std::string stable_text(const Opaque& object);
// Whether a key is an opaque value, which is how Python's mappings keep their type.
bool has_object_key(const Map& map);

}  // namespace tunewright
