#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/expression.h"
#include "model/space/layout.h"

namespace tunewright {

// A condition that every config must meet: an Expression, or a function and its name.
struct Constraint {
  std::string text;
  std::function<bool(const Map& config)> test;
};

// A space's constraints. A constraint that depends on a parameter which the config lacks counts as
// met.
class Constraints {
 public:
  // Throws InvalidArgument for text that is malformed or names what the space lacks.
  Constraints(std::shared_ptr<const Layout> layout, const std::vector<Constraint>& constraints);

  [[nodiscard]] bool empty() const { return texts_.empty(); }
  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }

  // Checks the constraints that need only a point; NaN coordinates count as absent. Any thread may
  // call it.
  [[nodiscard]] bool allows(const Point& point) const;
  // Whether some constraints need a built config: functions, and text that reads computed values.
  [[nodiscard]] bool needs_config() const { return !on_config_.empty(); }
  [[nodiscard]] bool allows(const Map& config) const;

  // Draws until the constraints hold. Nothing if they still do not after many tries.
  struct Drawn {
    Point point;
    Sample sample;
  };
  [[nodiscard]] std::optional<Drawn> draw(Rng& rng, const Point& fixed, const Map& given) const;
  // Throws InvalidArgument, saying that nothing in `where` meets the constraints.
  [[noreturn]] void refuse(std::string_view where) const;

 private:
  // A slot that gives a name its value wherever the slot is active.
  struct Site {
    const Layout::Slot* slot;
    const Value* constant;  // null for a range or a function
  };
  struct OnPoint {
    Expression expression;
    std::vector<std::vector<Site>> sites;  // by name
  };

  void add_text(const std::string& text);
  [[nodiscard]] std::vector<Site> sites_of(const std::string& name, const std::string& text) const;

  std::shared_ptr<const Layout> layout_;
  std::vector<std::string> texts_;
  std::vector<OnPoint> on_point_;
  std::vector<std::function<bool(const Map&)>> on_config_;
};

}  // namespace tunewright
