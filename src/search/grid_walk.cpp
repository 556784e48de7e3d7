#include "search/grid_walk.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tunewright {
namespace {

constexpr std::int64_t kMaxCells = std::int64_t{1} << 62;
constexpr std::int64_t kMaxCounted = 200'000;

std::optional<std::size_t> option_of(const Space& grid, const Value& value, const Value* hint) {
  const std::vector<Space>& options = grid.node().children;
  const std::size_t hinted =
      hint != nullptr && hint->is_int() ? static_cast<std::size_t>(hint->as_int()) : options.size();
  const auto hint_fits = [&](Fit fit) {
    return hinted < options.size() && fits(options[hinted], value, fit);
  };
  if (hint_fits(Fit::kExact)) {
    return hinted;
  }
  if (const auto exact = find_option(grid, value, Fit::kExact)) {
    return exact;
  }
  return hint_fits(Fit::kLoose) ? hinted : find_option(grid, value, Fit::kLoose);
}

}  // namespace

GridWalk::GridWalk(const Layout& layout, const Constraints& constraints, Preset preset)
    : constraints_(&constraints),
      layout_(&layout),
      preset_(std::move(preset)),
      admits_all_(constraints.empty()) {
  for (const std::size_t parameter : layout.axes()) {
    if (!std::isnan(preset_.point[parameter])) {
      continue;
    }
    const Layout::Slot& slot = layout.slot_of(parameter);
    const auto radix = std::ssize(slot.children);
    if (radix > 0 && size_ > kMaxCells / radix) {
      throw InvalidArgument("the grids have more than 2^62 combinations; use choices instead");
    }
    axes_.push_back({&slot, radix, size_});
    size_ *= radix;
    admits_all_ &= !slot.condition;
  }
  count_admitted();
}

void GridWalk::count_admitted() {
  if (admits_all_) {
    admitted_ = size_;
  } else if (size_ <= kMaxCounted) {
    admitted_ = 0;
    for (std::int64_t cell = 0; cell < size_; ++cell) {
      *admitted_ += admits(cell) ? 1 : 0;
    }
  }
}

bool GridWalk::admits(std::int64_t cell) const {
  if (admits_all_) {
    return true;
  }
  const Point point = point_of(cell);
  const auto repeats = [&](const Axis& axis) {
    return std::isnan(point[axis.slot->parameter]) && axis.digit(cell) > 0;
  };
  return std::ranges::none_of(axes_, repeats) && constraints_->allows(point);
}

Point GridWalk::point_of(std::int64_t cell) const {
  Point point = preset_.point;
  for (const Axis& axis : axes_) {
    point[axis.slot->parameter] = static_cast<double>(axis.digit(cell));
  }
  for (std::size_t index = 0; index < point.size(); ++index) {
    if (!layout_->parameters()[index].is_active(point)) {
      point[index] = std::numeric_limits<double>::quiet_NaN();
    }
  }
  return point;
}

List GridWalk::digits_of(std::int64_t cell) const {
  List digits;
  for (const Axis& axis : axes_) {
    digits.items.emplace_back(axis.digit(cell));
  }
  return digits;
}

std::optional<std::int64_t> GridWalk::cell_of(const Proposal& proposal, const Value* digits) const {
  if (size_ == 0) {
    return std::nullopt;
  }
  std::int64_t cell = 0;
  for (std::size_t index = 0; index < axes_.size(); ++index) {
    const Layout::Slot& slot = *axes_[index].slot;
    const Value* value = proposal.varied.find(slot.name);
    value = value != nullptr ? value : find_path(proposal.config, slot.name);
    if (value == nullptr && slot.condition) {
      continue;
    }
    const Value* hint = digits != nullptr ? find_path(*digits, std::to_string(index)) : nullptr;
    const auto option = value != nullptr ? option_of(slot.space, *value, hint) : std::nullopt;
    if (!option) {
      return std::nullopt;
    }
    cell += static_cast<std::int64_t>(*option) * axes_[index].stride;
  }
  return cell;
}

}  // namespace tunewright
