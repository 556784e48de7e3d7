#include "model/space/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>

#include "base/real_number.h"
#include "base/values.h"

namespace tunewright {
namespace {

using Condition = Parameter::Condition;

bool has_options(NodeKind kind) { return kind == NodeKind::kChoice || kind == NodeKind::kGrid; }

// A constant map as a map of constants, so that even a space without domains has a slot per key.
Space with_fields(const Space& space) {
  const Space::Node& node = space.node();
  if (node.kind != NodeKind::kConstant || !node.value.is_map()) {
    return space;
  }
  Space::Node map{.kind = NodeKind::kMap, .value = node.value};
  for (Entry& entry : map.value.as_map()) {
    map.children.emplace_back(std::exchange(entry.value, Value()));
  }
  return make_space(std::move(map));
}

void append_stable(std::string& out, const Value& value) {
  if (value.is_map()) {
    for (const Entry& entry : value.as_map()) {
      // Some objects have no fingerprint that is the same in every process, and a default does not
      // change what a point means.
      if ((entry.key != "fingerprints" && entry.key != "default") ||
          !value.as_map().contains("$")) {
        append_stable(out.append(entry.key).append("="), entry.value);
      }
    }
  } else if (value.is_list()) {
    for (const Value& item : value.as_list().items) {
      append_stable(out.append("["), item);
    }
  } else {
    out += value.is_opaque() ? stable_text(*value.as_opaque()) : to_text(value);
  }
  out += ';';
}

std::vector<std::optional<double>> numbers_among(const std::vector<Space>& options) {
  std::vector<std::optional<double>> numbers;
  numbers.reserve(options.size());
  for (const Space& option : options) {
    const Space::Node& node = option.node();
    const bool is_number = node.kind == NodeKind::kConstant && !node.value.is_bool();
    numbers.push_back(is_number ? real_number(node.value) : std::nullopt);
  }
  return numbers;
}

std::optional<double> default_coordinate(const Space& space) {
  const Space::Node& node = space.node();
  if (!node.default_value) {
    return std::nullopt;
  }
  return space.is_range()
             ? node.range.coordinate_of(*node.default_value)
             : static_cast<double>(find_option(space, *node.default_value, Fit::kPartial).value());
}

}  // namespace

// Lists the slots, then gives each its condition and parameter, a condition's parent first.
class Layout::Compiler {
 public:
  explicit Compiler(Layout& layout) : layout_(layout), slots_(layout.slots_) {}

  void run() {
    add(with_fields(layout_.space_), "", {});
    for (std::size_t index = 0; index < slots_.size(); ++index) {
      settle(index);
    }
    std::ranges::sort(layout_.axes_, {}, [&](std::size_t axis) -> const Path& {
      return notes_[layout_.parameter_slots_[axis]].path;
    });
  }

 private:
  // Keys, and list indices that sort as numbers.
  using Path = std::vector<std::pair<std::size_t, std::string>>;

  struct Note {
    std::optional<std::size_t> parent;
    std::size_t position = 0;  // among the parent's children
    Path path;
    const Space::Node* when = nullptr;
    std::size_t end = 0;  // one past its last descendant
    bool started = false;
    bool settled = false;
  };

  std::size_t add(const Space& declared, std::string name, Note note) {
    const bool guarded = declared.node().kind == NodeKind::kConditional;
    const Space& space = guarded ? declared.node().children.front() : declared;
    note.when = guarded ? &declared.node() : nullptr;
    const std::size_t index = slots_.size();
    slots_.push_back({.space = space, .name = std::move(name)});
    notes_.push_back(std::move(note));
    for (std::size_t position = 0; position < space.node().children.size(); ++position) {
      add_child(index, position);
    }
    notes_[index].end = slots_.size();
    return index;
  }

  void add_child(std::size_t parent, std::size_t position) {
    const Space::Node& node = slots_[parent].space.node();
    std::string name = slots_[parent].name;
    Note note{.parent = parent, .position = position, .path = notes_[parent].path};
    if (node.kind == NodeKind::kMap) {
      const std::string& key = node.value.as_map().begin()[position].key;
      name = join_path(name, key);
      note.path.emplace_back(0, key);
    } else if (node.kind == NodeKind::kList) {
      name = join_path(name, std::to_string(position));
      note.path.emplace_back(position, "");
    }
    const std::size_t child = add(node.children[position], std::move(name), std::move(note));
    slots_[parent].children.push_back(child);
  }

  void settle(std::size_t index) {
    Note& note = notes_[index];
    Slot& slot = slots_[index];
    if (note.settled) {
      return;
    }
    if (std::exchange(note.started, true)) {
      throw InvalidArgument(fmt::format("the condition of '{}' depends on itself", slot.name));
    }
    if (note.parent) {
      settle(*note.parent);
      const Slot& parent = slots_[*note.parent];
      slot.absent = parent.absent;
      slot.condition = has_options(parent.kind())
                           ? Condition{parent.parameter, {static_cast<double>(note.position)}}
                           : parent.condition;
    }
    if (note.when != nullptr && !slot.absent) {
      guard(slot, *note.when, find_governor(index));
    }
    if (!slot.absent && (slot.kind() == NodeKind::kRange || has_options(slot.kind()))) {
      add_parameter(index);
    }
    note.settled = true;
  }

  // The slot that a condition names.
  const Slot& find_governor(std::size_t index) {
    const std::string& wanted = notes_[index].when->parent;
    for (auto scope = notes_[index].parent; scope; scope = notes_[*scope].parent) {
      const std::string name = join_path(slots_[*scope].name, wanted);
      for (std::size_t other = *scope; other < notes_[*scope].end; ++other) {
        if (slots_[other].name == name) {
          settle(other);
          return slots_[other];
        }
      }
    }
    throw InvalidArgument(fmt::format("the condition of '{}' names '{}', which is not in the space",
                                      slots_[index].name, wanted));
  }

  void guard(Slot& slot, const Space::Node& when, const Slot& governor) {
    const std::vector<Value>& values = when.value.as_list().items;
    if (governor.absent) {
      slot.absent = true;
    } else if (governor.kind() == NodeKind::kConstant &&
               implies(slot.condition, governor.condition)) {
      slot.absent = std::ranges::none_of(
          values, [&](const Value& value) { return fits(governor.space, value, Fit::kLoose); });
    } else {
      const Condition condition{governor.parameter, coordinates_of(slot, governor, values)};
      if (!implies(condition, slot.condition)) {
        throw InvalidArgument(fmt::format(
            "'{}' lies in an option or under a condition, so it cannot also depend on '{}', which "
            "is outside of it",
            slot.name, governor.name));
      }
      slot.condition = condition;
    }
  }

  std::vector<double> coordinates_of(const Slot& slot, const Slot& governor,
                                     const std::vector<Value>& values) const {
    const Space::Node& node = governor.space.node();
    const bool stepped = node.kind == NodeKind::kRange && node.range.parameter().step > 0;
    if (!stepped && !has_options(node.kind)) {
      throw InvalidArgument(
          fmt::format("the condition of '{}' names '{}', which is not a choice, a grid or a range "
                      "with steps",
                      slot.name, governor.name));
    }
    std::vector<double> coordinates;
    for (const Value& value : values) {
      const std::size_t before = coordinates.size();
      if (stepped && node.range.contains(value)) {
        const double nearest = node.range.coordinate_of(value);
        if (node.range.value(nearest).number() == real_number(value)) {
          coordinates.push_back(nearest);
        }
      }
      // Objects that look alike, as all lambdas do, are told apart if the value is one of them.
      const bool is_exact = value.is_opaque() && find_option(governor.space, value, Fit::kExact);
      for (std::size_t option = 0; option < node.children.size(); ++option) {
        if (fits(node.children[option], value, is_exact ? Fit::kExact : Fit::kPartial)) {
          coordinates.push_back(static_cast<double>(option));
        }
      }
      if (coordinates.size() == before) {
        throw InvalidArgument(fmt::format("the condition of '{}' can never hold: '{}' is never {}",
                                          slot.name, governor.name, to_text(value)));
      }
    }
    return coordinates;
  }

  // Whether `other` holds wherever `condition` does.
  bool implies(std::optional<Condition> condition, const std::optional<Condition>& other) const {
    for (; condition && other; condition = layout_.parameters_[condition->parent].condition) {
      if (condition->parent == other->parent) {
        return std::ranges::all_of(condition->values, [&](double value) {
          return std::ranges::count(other->values, value) > 0;
        });
      }
    }
    return !other;
  }

  void add_parameter(std::size_t index) {
    Slot& slot = slots_[index];
    Parameter parameter = slot.space.node().range.parameter();
    if (has_options(slot.kind())) {
      parameter = {.kind = Parameter::Kind::kCategorical,
                   .high = static_cast<double>(slot.children.size()) - 1,
                   .step = 1,
                   .order = numeric_order(numbers_among(slot.space.node().children))};
    }
    parameter.default_value = default_coordinate(slot.space);
    parameter.name = slot.name;
    parameter.condition = slot.condition;
    slot.parameter = layout_.parameters_.size();
    if (slot.kind() == NodeKind::kGrid) {
      if (slot.condition && layout_.slot_of(slot.condition->parent).kind() != NodeKind::kGrid) {
        throw InvalidArgument(fmt::format("the grid '{}' can depend only on a grid", slot.name));
      }
      layout_.axes_.push_back(slot.parameter);
    }
    layout_.parameters_.push_back(std::move(parameter));
    layout_.parameter_slots_.push_back(index);
  }

  Layout& layout_;
  std::vector<Slot>& slots_;
  std::vector<Note> notes_;
};

std::vector<std::size_t> numeric_order(std::span<const std::optional<double>> options) {
  std::map<double, std::size_t> by_number;
  for (const std::optional<double>& number : options) {
    if (!number || std::isnan(*number) || !by_number.emplace(*number, by_number.size()).second) {
      return {};
    }
  }
  const auto indices = std::views::values(by_number);
  return options.size() < 3 ? std::vector<std::size_t>()
                            : std::vector(indices.begin(), indices.end());
}

bool Layout::Slot::is_active(std::span<const double> point) const {
  return !absent &&
         (!condition || std::ranges::count(condition->values, point[condition->parent]) > 0);
}

Layout::Layout(const Space& space) : space_(space) { Compiler(*this).run(); }

std::string Layout::fingerprint() const {
  std::string text;
  for (const std::size_t index : parameter_slots_) {
    const Slot& slot = slots_[index];
    text += slot.name;
    if (slot.condition) {
      text += fmt::format("?{}", slot.condition->parent);
      for (const double value : slot.condition->values) {
        append_stable(text, value);
      }
    }
    append_stable(text, slot.space.describe());
  }
  return make_opaque("", std::move(text))->digest.substr(0, 12);
}

Point Layout::draw(Rng& rng, std::span<const double> fixed) const {
  Point point(parameters_.size());
  for (std::size_t index = 0; index < point.size(); ++index) {
    const Space::Node& node = slot_of(index).space.node();
    const double drawn =
        node.kind == NodeKind::kRange
            ? node.range.draw(rng)
            : std::floor(rng.uniform() * static_cast<double>(node.children.size()));
    if (!parameters_[index].is_active(point)) {
      point[index] = std::numeric_limits<double>::quiet_NaN();
    } else {
      point[index] = fixed.empty() || std::isnan(fixed[index]) ? drawn : fixed[index];
    }
  }
  return point;
}

std::shared_ptr<const Layout> config_layout(const Space& space) {
  auto layout = std::make_shared<const Layout>(space);
  if (layout->slots().front().kind() != NodeKind::kMap) {
    throw InvalidArgument("the search space must be a map from names to values or domains");
  }
  return layout;
}

}  // namespace tunewright
