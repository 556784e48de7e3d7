#pragma once

#include <optional>
#include <span>

#include "model/space/range.h"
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
  // For options that hold objects, it may list a hash of each; see ObjectReplacements.
  Value value;
  // Fields, items or options, or the one space that a condition guards.
  std::vector<Space> children;
  Range range;
  std::function<Space(PartialConfig&)> function;
  std::string parent;                  // of a condition
  std::optional<Value> default_value;  // of a range, a choice or a function
  // Whether this node or any descendant is of that kind.
  bool has_grid = false;
  bool has_function = false;
};

using NodeKind = Space::Node::Kind;

Space make_space(Space::Node node);
Space make_range(const Range::Declaration& declaration);
// As Space::from_description, where {"$": "function", "number": n} stands for functions[n].
Space read_space(const Value& description, std::span<const Space> functions);

}  // namespace tunewright
