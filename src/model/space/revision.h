#pragma once

#include <optional>
#include <string_view>

#include "model/space/layout.h"

namespace tunewright {

// The space with other domains at some flat keys, given as descriptions. A range of floats or of
// integers stays one, and so does a choice among constants, so that the parameters stay the same. A
// default is kept if it still fits. Throws InvalidArgument for any other change.
Space with_ranges(const Space& space, const Map& ranges);
// The description of the first domain at a flat key, or null.
Value range_at(const Space& space, std::string_view name);

// A point of a space in the coordinates of its revision. Nothing if an option has been removed. A
// number outside its new range stays as it is.
std::optional<Point> carry_over(const Layout& from, const Layout& to, Point point);
// Whether the point's numbers lie in their ranges.
bool is_in_ranges(const Layout& layout, const Point& point);

// As Layout::preset, for a config that the user adds. It also refuses what is no number for a
// range.
Preset preset_of_added(const Layout& layout, const Map& point);

}  // namespace tunewright
