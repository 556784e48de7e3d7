#include "tunewright/space.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "base/real_number.h"
#include "base/values.h"
#include "model/space/layout.h"
#include "model/space/node.h"

namespace tunewright {
namespace {

using Shape = Range::Shape;

// Grids inside a grid's option are multiplied out, so they are bounded; other grids are not.
constexpr std::size_t kMaxNestedOptions = 1'000'000;

bool is_constant(const Space& space) { return space.node().kind == NodeKind::kConstant; }

void refuse_conditions(const std::vector<Space>& spaces) {
  for (const Space& space : spaces) {
    if (space.node().kind == NodeKind::kConditional) {
      throw InvalidArgument("when() applies only to a value that stands under a key");
    }
  }
}

Space make_sequence(std::vector<Space> items, bool is_tuple) {
  refuse_conditions(items);
  List places{.items = std::vector<Value>(items.size()), .is_tuple = is_tuple};
  if (!std::ranges::all_of(items, is_constant)) {
    return make_space(
        {.kind = NodeKind::kList, .value = std::move(places), .children = std::move(items)});
  }
  std::ranges::transform(items, places.items.begin(),
                         [](const Space& item) { return item.node().value; });
  return places;
}

Space make_integers(Shape shape, std::int64_t lower, std::int64_t upper,
                    std::optional<double> q = std::nullopt) {
  return make_range(
      {shape, static_cast<double>(lower), static_cast<double>(upper), q, lower, upper});
}

Space with_child(const Space& space, std::size_t index, const Space& child) {
  Space::Node node = space.node();
  node.children[index] = child;
  return make_space(std::move(node));
}

// Appends what the space becomes for each combination of its grids' options.
void multiply_out(const Space& space, std::vector<Space>& variants) {
  const Space::Node& node = space.node();
  if (!node.has_grid) {
    variants.push_back(space);
  } else if (node.kind == NodeKind::kGrid) {
    variants.insert(variants.end(), node.children.begin(), node.children.end());
  } else {
    std::size_t last = node.children.size() - 1;
    while (!node.children[last].node().has_grid) {
      --last;
    }
    std::vector<Space> options;
    multiply_out(node.children[last], options);
    for (const Space& option : options) {
      multiply_out(with_child(space, last, option), variants);
      if (variants.size() > kMaxNestedOptions) {
        throw InvalidArgument(
            fmt::format("grids inside a grid may give at most {} values", kMaxNestedOptions));
      }
    }
  }
}

std::string describe_members(const Space& space) {
  if (!space.is_range()) {
    return "one of the options";
  }
  const Parameter& range = space.node().range.parameter();
  const bool has_gaps = range.step > (space.is_integer() ? 1 : 0);
  return fmt::format("{} from {} to {}{}", space.is_integer() ? "an integer" : "a number",
                     range.low, range.high,
                     has_gaps ? fmt::format(" in steps of {}", range.step) : "");
}

}  // namespace

Space make_space(Space::Node node) {
  node.has_grid = node.kind == NodeKind::kGrid;
  node.has_function = node.kind == NodeKind::kFunction;
  for (const Space& child : node.children) {
    node.has_grid |= child.node().has_grid;
    node.has_function |= child.node().has_function;
  }
  return Space(std::make_shared<const Space::Node>(std::move(node)));
}

Space make_range(const Range::Declaration& declaration) {
  return make_space({.kind = NodeKind::kRange, .range = Range(declaration)});
}

Space::Space() : Space(constant(Map())) {}

Space::Space(std::initializer_list<Field> fields) : Space(map(fields)) {}

Space Space::constant(Value value) { return make_space({.value = std::move(value)}); }

Space Space::map(std::vector<Field> fields) {
  const bool all_constant =
      std::ranges::all_of(fields, [](const Field& field) { return is_constant(field.space); });
  std::unordered_set<std::string_view> seen;
  Map entries;
  std::vector<Space> children;
  for (Field& field : fields) {
    if (!field.typed_key && !seen.insert(field.key).second) {
      throw InvalidArgument(fmt::format("the key '{}' appears twice in the space", field.key));
    }
    entries.append({field.key, all_constant ? field.space.node().value : Value(), field.typed_key});
    children.push_back(std::move(field.space));
  }
  if (all_constant) {
    return constant(std::move(entries));
  }
  return make_space(
      {.kind = NodeKind::kMap, .value = std::move(entries), .children = std::move(children)});
}

Space Space::list(std::vector<Space> items) { return make_sequence(std::move(items), false); }

Space Space::tuple(std::vector<Space> items) { return make_sequence(std::move(items), true); }

Space Space::when(std::string parent, std::vector<Value> values) const {
  if (node_->kind == NodeKind::kConditional) {
    throw InvalidArgument("a value can have one condition; put one of the two on the other's key");
  }
  if (values.empty()) {
    throw InvalidArgument(fmt::format("when('{}') needs at least one value", parent));
  }
  return make_space({.kind = NodeKind::kConditional,
                     .value = List{.items = std::move(values)},
                     .children = std::vector<Space>(1, *this),
                     .parent = std::move(parent)});
}

Space Space::with_default(Value value) const {
  if (node_->kind == NodeKind::kConditional) {
    return with_child(*this, 0, node_->children.front().with_default(std::move(value)));
  }
  if (node_->kind != NodeKind::kRange && node_->kind != NodeKind::kChoice &&
      node_->kind != NodeKind::kFunction) {
    throw InvalidArgument("only a range, a choice or a function takes a default");
  }
  bool is_member = node_->kind == NodeKind::kChoice
                       ? find_option(*this, value, Fit::kPartial).has_value()
                       : contains(value);
  if (is_member && is_range()) {
    // The trial gets the range's own type, and its own rounding of a step.
    const double number = real_number(value).value();
    Value nearest = clamp(number);
    is_member = std::abs(nearest.as_double() - number) <= 1e-9 * std::abs(number);
    if (is_member && !(is_integer() && value.is_int())) {
      value = std::move(nearest);
    }
  }
  if (!is_member) {
    throw InvalidArgument(
        fmt::format("the default {} is not {}: widen the domain, or give the nearest value in it",
                    to_text(value), describe_members(*this)));
  }
  Node node = *node_;
  node.default_value = std::move(value);
  return make_space(std::move(node));
}

Value Space::draw(std::uint64_t seed) const {
  Rng rng(seed, 0);
  if (is_range()) {
    return node_->range.value(node_->range.draw(rng), rng);
  }
  const Layout layout(*this);
  return layout.build(layout.draw(rng), rng).value;
}

bool Space::contains(const Value& value) const { return fits(*this, value, Fit::kExact); }

bool Space::is_range() const { return node_->kind == NodeKind::kRange; }

bool Space::is_integer() const { return is_range() && node_->range.is_integer(); }

Value Space::clamp(double number) const {
  if (!is_range() || std::isnan(number)) {
    throw InvalidArgument("only a number can be clamped, and only to a range of numbers");
  }
  return node_->range.value(node_->range.coordinate_of(number));
}

Space uniform(double lower, double upper) { return make_range({Shape::kUniform, lower, upper}); }

Space loguniform(double lower, double upper) {
  return make_range({Shape::kLogUniform, lower, upper});
}

Space quniform(double lower, double upper, double q) {
  return make_range({Shape::kUniform, lower, upper, q});
}

Space qloguniform(double lower, double upper, double q) {
  return make_range({Shape::kLogUniform, lower, upper, q});
}

Space randn(double mean, double sd) { return make_range({Shape::kNormal, mean, sd}); }

Space qrandn(double mean, double sd, double q) { return make_range({Shape::kNormal, mean, sd, q}); }

Space randint(std::int64_t lower, std::int64_t upper) {
  return make_integers(Shape::kRandInt, lower, upper);
}

Space lograndint(std::int64_t lower, std::int64_t upper) {
  return make_integers(Shape::kLogRandInt, lower, upper);
}

Space qrandint(std::int64_t lower, std::int64_t upper, std::int64_t q) {
  return make_integers(Shape::kRandInt, lower, upper, static_cast<double>(q));
}

Space qlograndint(std::int64_t lower, std::int64_t upper, std::int64_t q) {
  return make_integers(Shape::kLogRandInt, lower, upper, static_cast<double>(q));
}

Space choice(std::vector<Space> options) {
  refuse_conditions(options);
  if (options.empty()) {
    throw InvalidArgument("choice() needs at least one option");
  }
  Space space = make_space({.kind = NodeKind::kChoice, .children = std::move(options)});
  if (space.node().has_grid) {
    throw InvalidArgument("a choice cannot hold a grid; make the choice a grid too");
  }
  return space;
}

Space grid(const std::vector<Space>& options) {
  refuse_conditions(options);
  std::vector<Space> variants;
  for (const Space& option : options) {
    multiply_out(option, variants);
  }
  return make_space({.kind = NodeKind::kGrid, .children = std::move(variants)});
}

Space sample_from(std::function<Space(PartialConfig& config)> function) {
  if (!function) {
    throw InvalidArgument("sample_from() needs a function");
  }
  return make_space({.kind = NodeKind::kFunction, .function = std::move(function)});
}

}  // namespace tunewright
