#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/values.h"
#include "model/space/layout.h"

namespace tunewright {
namespace {

using Slot = Layout::Slot;

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
// The coordinate of a choice whose value is none of its options: no condition holds for it.
constexpr double kNoOption = -1;

// Walks a space and a config together.
class Locator {
 public:
  // With Fit::kPartial the config is a point to evaluate, so a key that the space lacks is an
  // error.
  Locator(const Layout& layout, Fit fit, std::string_view label = {})
      : layout_(layout),
        fit_(fit),
        label_(label),
        preset_{.point = Point(layout.parameters().size(), kUnknown)} {}

  Preset run_defaults() && {
    // A parameter precedes those that depend on it.
    for (std::size_t index = 0; index < preset_.point.size(); ++index) {
      const Slot& slot = layout_.slot_of(index);
      if (const auto& value = slot.space.node().default_value;
          value && std::isnan(preset_.point[index]) && slot.is_active(preset_.point)) {
        visit(slot, *value);
      }
    }
    for (const Slot& slot : layout_.slots()) {
      if (const auto& value = slot.space.node().default_value;
          value && slot.kind() == NodeKind::kFunction && slot.is_active(preset_.point)) {
        visit(slot, *value);
      }
    }
    return std::move(preset_);
  }

  Preset run(const Map& config) && {
    visit_map(layout_.slots().front(), config);
    return std::move(preset_);
  }

 private:
  [[nodiscard]] bool is_wish() const { return fit_ == Fit::kPartial; }

  void keep(const Slot& slot, const Value& value) {
    if (is_wish()) {
      preset_.values.set(slot.name, value);
    }
  }

  void visit(const Slot& slot, const Value& value) {
    const NodeKind kind = slot.kind();
    if (slot.absent) {
      return;
    }
    if (kind == NodeKind::kRange) {
      visit_range(slot, value);
    } else if (kind == NodeKind::kChoice || kind == NodeKind::kGrid) {
      visit_options(slot, value);
    } else if (kind == NodeKind::kMap && value.is_map()) {
      visit_map(slot, value.as_map());
    } else if (kind == NodeKind::kList && value.is_list() &&
               value.as_list().items.size() == slot.children.size()) {
      for (std::size_t position = 0; position < slot.children.size(); ++position) {
        visit(layout_.slots()[slot.children[position]], value.as_list().items[position]);
      }
    } else if (kind == NodeKind::kConstant) {
      visit_constant(slot, value);
    } else {
      preset_.inside &= kind == NodeKind::kFunction;
      keep(slot, value);
    }
  }

  void visit_range(const Slot& slot, const Value& value) {
    const Range& range = slot.space.node().range;
    const bool inside = range.contains(value);
    preset_.point[slot.parameter] =
        inside ? range.coordinate_of(value) : value.number().value_or(kUnknown);
    preset_.inside &= inside;
    keep(slot, value);
  }

  void visit_options(const Slot& slot, const Value& value) {
    if (const auto option = find_option(slot.space, value, fit_)) {
      preset_.point[slot.parameter] = static_cast<double>(*option);
      visit(layout_.slots()[slot.children[*option]], value);
    } else {
      preset_.point[slot.parameter] = kNoOption;
      preset_.inside = false;
      keep(slot, value);
    }
  }

  void visit_constant(const Slot& slot, const Value& value) {
    if (!is_wish() || fits(slot.space, value, fit_)) {
      return;
    }
    Value merged = slot.space.node().value;
    if (merged.is_map() && value.is_map()) {
      deep_merge(merged.as_map(), value.as_map());
    } else {
      merged = value;
    }
    keep(slot, merged);
  }

  void visit_map(const Slot& slot, const Map& map) {
    for (const Entry& entry : map) {
      if (!visit_key(slot, entry) && is_wish()) {
        refuse_key(slot, entry.key);
      }
    }
  }

  // The key may be flat, as in "model/depth".
  bool visit_key(const Slot& slot, const Entry& entry) {
    const Entry* keys = slot.space.node().value.as_map().begin();
    std::optional<std::size_t> ancestor;
    for (std::size_t position = 0; position < slot.children.size(); ++position) {
      if (keys[position].key == entry.key) {
        visit(layout_.slots()[slot.children[position]], entry.value);
        return true;
      }
      if (!keys[position].key.empty() && is_within(entry.key, keys[position].key)) {
        ancestor = position;
      }
    }
    if (ancestor) {
      Map nested;
      nested.set(entry.key.substr(keys[*ancestor].key.size() + 1), entry.value);
      visit(layout_.slots()[slot.children[*ancestor]], nested);
    }
    return ancestor.has_value();
  }

  [[noreturn]] void refuse_key(const Slot& slot, const std::string& key) const {
    std::vector<std::string> known;
    for (const Entry& field : slot.space.node().value.as_map()) {
      known.push_back(field.key);
    }
    const std::string near = nearest_spelling(key, known);
    throw InvalidArgument(fmt::format("{}: the search space has no '{}'{}", label_,
                                      join_path(slot.name, key),
                                      near.empty() ? "" : "; did you mean '" + near + "'?"));
  }

  const Layout& layout_;
  Fit fit_;
  std::string_view label_;
  Preset preset_;
};

}  // namespace

Preset Layout::preset(const Map& partial, std::string_view label) const {
  Preset preset = Locator(*this, Fit::kPartial, label).run(partial);
  // Giving a conditional parameter a value also fixes its parent, so that the condition holds.
  // Parents come first in the list, so going backwards follows a whole chain.
  for (std::size_t index = parameters_.size(); index-- > 0;) {
    const auto& condition = parameters_[index].condition;
    if (condition && !std::isnan(preset.point[index]) &&
        std::isnan(preset.point[condition->parent])) {
      preset.point[condition->parent] = condition->values.front();
    }
  }
  return preset;
}

std::optional<Defaults> Layout::defaults() const {
  if (std::ranges::none_of(
          slots_, [](const Slot& slot) { return slot.space.node().default_value.has_value(); })) {
    return std::nullopt;
  }
  Defaults defaults{Locator(*this, Fit::kPartial).run_defaults()};
  Point& point = defaults.preset.point;
  for (std::size_t index = 0; index < point.size(); ++index) {
    if (std::isnan(point[index])) {
      const Parameter& parameter = parameters_[index];
      defaults.is_complete &= !parameter.is_active(point);
      point[index] = parameter.default_value.value_or(kUnknown);  // in case its parent is drawn
    }
  }
  return defaults;
}

std::optional<Point> Layout::locate_earlier(const Map& config) const {
  Preset found = Locator(*this, Fit::kLoose).run(config);
  Point& point = found.point;
  if (!found.inside || std::ranges::all_of(point, [](double each) { return std::isnan(each); })) {
    return std::nullopt;
  }
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    const Parameter& parameter = parameters_[index];
    if (!parameter.is_active(point)) {
      point[index] = kUnknown;
    } else if (std::isnan(point[index])) {
      point[index] = parameter.default_value.value_or(parameter.from_unit(0.5));
    }
  }
  return std::move(point);
}

std::optional<Point> Layout::locate(const Map& config) const {
  Preset found = Locator(*this, Fit::kLoose).run(config);
  if (!found.inside) {
    return std::nullopt;
  }
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    if (!parameters_[index].is_active(found.point)) {
      found.point[index] = kUnknown;
    } else if (std::isnan(found.point[index])) {
      return std::nullopt;
    }
  }
  return std::move(found.point);
}

}  // namespace tunewright
