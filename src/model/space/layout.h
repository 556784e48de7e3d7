#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/random.h"
#include "model/space/match.h"
#include "model/space/node.h"
#include "tunewright/parameter.h"

namespace tunewright {

struct Sample {
  Value value;  // the config
  Map varied;   // the domains' and functions' values, by flat key
  Map steady;   // the values of the functions that read no grid, by flat key
};

// The part of a sample that a partial config fixes.
struct Preset {
  Point point;         // NaN for parameters that the config leaves out
  Map values;          // by flat key; they override the values that the space would give
  bool inside = true;  // no value lies outside its domain
};

// What the domains' defaults fix.
struct Defaults {
  Preset preset;
  bool is_complete = true;  // they fix every parameter of the config
};

// A space flattened to parameters. Immutable, so any thread may use it.
class Layout {
 public:
  // One place in the space. An option has the name of its choice.
  struct Slot {
    Space space;
    std::string name;
    std::vector<std::size_t> children;
    std::size_t parameter = 0;  // of a range, choice or grid
    std::optional<Parameter::Condition> condition;
    bool absent = false;  // its condition can never hold

    [[nodiscard]] NodeKind kind() const { return space.node().kind; }
    [[nodiscard]] bool is_active(std::span<const double> point) const;
  };

  // Throws InvalidArgument for a condition that makes no sense.
  explicit Layout(const Space& space);

  [[nodiscard]] const Space& space() const { return space_; }
  // Parents before children; the root is first.
  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }
  [[nodiscard]] const Slot& slot_of(std::size_t parameter) const {
    return slots_[parameter_slots_[parameter]];
  }
  // The parameters that are grids, sorted by key path.
  [[nodiscard]] const std::vector<std::size_t>& axes() const { return axes_; }
  // Equal for two spaces, in any process, if their points mean the same.
  [[nodiscard]] std::string fingerprint() const;

  // Draws the coordinates that are NaN in `fixed`, or all of them. It takes as many random numbers
  // whichever parameters are active, so one changed coordinate leaves the others as they were.
  [[nodiscard]] Point draw(Rng& rng, std::span<const double> fixed = {}) const;
  // Calls the space's functions. `given` is as Preset::values.
  [[nodiscard]] Sample build(const Point& point, Rng& rng, const Map& given = {}) const;
  // Throws InvalidArgument, which begins with `label`, for a key that the space lacks.
  [[nodiscard]] Preset preset(const Map& partial,
                              std::string_view label = "points_to_evaluate") const;
  // Nothing if no domain has a default.
  [[nodiscard]] std::optional<Defaults> defaults() const;
  // Nothing if the config lacks an active parameter or has one outside its domain.
  [[nodiscard]] std::optional<Point> locate(const Map& config) const;
  // The same for a config of an earlier space, which may lack some parameters but not all. Each of
  // those gets its default, or else the middle of its domain.
  [[nodiscard]] std::optional<Point> locate_earlier(const Map& config) const;

 private:
  class Compiler;

  Space space_;
  std::vector<Slot> slots_;
  std::vector<Parameter> parameters_;
  std::vector<std::size_t> parameter_slots_;
  std::vector<std::size_t> axes_;
};

// A choice's Parameter::order, given a number or nothing for each option.
std::vector<std::size_t> numeric_order(std::span<const std::optional<double>> options);

// The layout of a whole config. Throws InvalidArgument unless the space is a map.
std::shared_ptr<const Layout> config_layout(const Space& space);

}  // namespace tunewright
