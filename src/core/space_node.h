#pragma once

#include "core/space_range.h"
#include "tunewright/space.h"

namespace tunewright {

struct Space::Node {
  enum class Kind : std::uint8_t {
    kConstant,  // also a map or list that holds nothing else
    kRange,
    kChoice,
    kGrid,  // its options hold no grid
    kFunction,
    kMap,
    kList,
    kConditional,
  };

  Kind kind = Kind::kConstant;
  // A constant's value; a map's keys or a list's places, holding nulls; a condition's values.
  Value value;
  // Fields, items or options, or the one space that a condition guards.
  std::vector<Space> children;
  Range range;
  std::function<Space(PartialConfig&)> function;
  std::string parent;  // of a condition
  // Here or anywhere below.
  bool has_grid = false;
  bool has_function = false;
};

using NodeKind = Space::Node::Kind;

Space make_space(Space::Node node);
Space make_range(const Range::Declaration& declaration);

// "model" and "depth" give "model/depth".
std::string join_path(std::string_view path, std::string_view key);
// Whether `path` is `ancestor` or lies under it.
bool is_within(std::string_view path, std::string_view ancestor);
// Follows a flat key through maps and lists. Null if it is absent.
const Value* find_path(const Value& root, std::string_view path);
const Value* find_path(const Map& root, std::string_view path);

// Equal but for what a trip through a file or another process changes: 1 and 1.0, a tuple and a
// list, an object's address and pickled bytes.
bool resembles(const Value& left, const Value& right);
// An opaque value's text without memory addresses.
std::string stable_text(const Opaque& object);

}  // namespace tunewright
