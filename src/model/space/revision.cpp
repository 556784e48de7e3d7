#include "model/space/revision.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/values.h"

namespace tunewright {
namespace {

bool has_only_constants(const Space::Node& node) {
  return std::ranges::all_of(
      node.children, [](const Space& option) { return option.node().kind == NodeKind::kConstant; });
}

Space revised_domain(const Space& old, const Space& wanted, std::string_view name) {
  const auto refuse = [&](std::string_view why) {
    throw InvalidArgument(fmt::format("'{}' {}", name, why));
  };
  const Space::Node& node = old.node();
  if (node.kind == NodeKind::kGrid) {
    refuse("is a grid, which only a resume with the new values can extend");
  } else if (node.kind == NodeKind::kRange && !wanted.is_range()) {
    refuse("is a range, and can only become another range");
  } else if (node.kind == NodeKind::kRange && old.is_integer() != wanted.is_integer()) {
    refuse(old.is_integer() ? "is a range of whole numbers, and must stay one, as with randint"
                            : "is a range of floats, and must stay one, as with uniform");
  } else if (node.kind == NodeKind::kChoice && !has_only_constants(node)) {
    refuse("is a choice whose options hold parameters: set those, by their own names");
  } else if (node.kind == NodeKind::kChoice &&
             (wanted.node().kind != NodeKind::kChoice || !has_only_constants(wanted.node()))) {
    refuse("is a choice, and can only become another choice among constants");
  } else if (node.kind != NodeKind::kRange && node.kind != NodeKind::kChoice) {
    refuse("is not a range or a choice, so the search has not varied it");
  }
  if (wanted.node().default_value && wanted.node().default_value != node.default_value) {
    refuse("cannot get a new default, since the defaults run first; add that config instead");
  }
  return node.default_value && wanted.contains(*node.default_value)
             ? wanted.with_default(*node.default_value)
             : wanted;
}

// Counts the places that it has changed in `found`. Several options may hold the same key.
Space revise_at(const Space& space, const std::string& path, const Entry& range, int& found) {
  Space::Node node = space.node();
  if (path == range.key && node.kind != NodeKind::kConditional) {
    ++found;
    return revised_domain(space, Space::from_description(range.value), path);
  }
  if (node.children.empty() || !(path.empty() || is_within(range.key, path))) {
    return space;
  }
  for (std::size_t index = 0; index < node.children.size(); ++index) {
    const std::string inner =
        node.kind == NodeKind::kMap    ? join_path(path, node.value.as_map().begin()[index].key)
        : node.kind == NodeKind::kList ? join_path(path, std::to_string(index))
                                       : path;
    node.children[index] = revise_at(node.children[index], inner, range, found);
  }
  return make_space(std::move(node));
}

}  // namespace

Space with_ranges(const Space& space, const Map& ranges) {
  const Layout before(space);
  Space revised = space;
  for (const Entry& range : ranges) {
    int found = 0;
    revised = revise_at(revised, "", range, found);
    if (found == 0) {
      std::vector<std::string> names;
      for (const Parameter& parameter : before.parameters()) {
        names.push_back(parameter.name);
      }
      const std::string near = nearest_spelling(range.key, names);
      throw InvalidArgument(fmt::format("the search space has no parameter '{}'{}", range.key,
                                        near.empty() ? "" : "; did you mean '" + near + "'?"));
    }
  }
  if (Layout(revised).parameters().size() != before.parameters().size()) {
    throw InvalidArgument("the change would remove a value on which another parameter depends");
  }
  return revised;
}

Value range_at(const Space& space, std::string_view name) {
  const Layout layout(space);
  for (std::size_t index = 0; index < layout.parameters().size(); ++index) {
    if (layout.slot_of(index).name == name) {
      return layout.slot_of(index).space.describe();
    }
  }
  return {};
}

std::optional<Point> carry_over(const Layout& from, const Layout& to, Point point) {
  for (std::size_t index = 0; index < point.size(); ++index) {
    const Space& old = from.slot_of(index).space;
    const Space& revised = to.slot_of(index).space;
    if (std::isnan(point[index]) || &old.node() == &revised.node()) {
      continue;
    }
    if (old.is_range()) {
      const Value number =
          old.is_integer() ? Value(static_cast<std::int64_t>(point[index])) : Value(point[index]);
      point[index] =
          revised.contains(number) ? revised.node().range.coordinate_of(number) : point[index];
    } else if (has_only_constants(old.node())) {
      const Value& value =
          old.node().children.at(static_cast<std::size_t>(point[index])).node().value;
      const std::optional<std::size_t> option = find_option(revised, value, Fit::kLoose);
      if (!option) {
        return std::nullopt;
      }
      point[index] = static_cast<double>(*option);
    }
  }
  return point;
}

bool is_in_ranges(const Layout& layout, const Point& point) {
  for (std::size_t index = 0; index < point.size(); ++index) {
    const Space::Node& node = layout.slot_of(index).space.node();
    const Parameter& parameter = layout.parameters()[index];
    if (node.kind == NodeKind::kRange && node.range.declaration().shape != Range::Shape::kNormal &&
        (point[index] < parameter.low || point[index] > parameter.high)) {
      return false;
    }
  }
  return true;
}

Preset preset_of_added(const Layout& layout, const Map& point) {
  Preset preset = layout.preset(point, "the point");
  for (std::size_t index = 0; index < layout.parameters().size(); ++index) {
    const Layout::Slot& slot = layout.slot_of(index);
    const Value* given = preset.values.find(slot.name);
    if (slot.kind() == NodeKind::kRange && given != nullptr && slot.is_active(preset.point) &&
        !given->is_int() &&
        !(given->is_float() && !slot.space.is_integer() && std::isfinite(given->as_double()))) {
      throw InvalidArgument(fmt::format("the point: '{}' must be a {} number, not {}", slot.name,
                                        slot.space.is_integer() ? "whole" : "finite",
                                        to_text(*given)));
    }
    const auto& options = slot.space.node().children;
    const auto is_switch = [](const Space& option) { return option.node().value.is_bool(); };
    if (given != nullptr && !given->is_bool() && !options.empty() &&
        std::ranges::all_of(options, is_switch)) {
      throw InvalidArgument(fmt::format("the point: '{}' must be true or false, not {}", slot.name,
                                        type_name(*given)));
    }
  }
  return preset;
}

}  // namespace tunewright
