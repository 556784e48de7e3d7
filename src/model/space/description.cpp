#include <fmt/format.h>

#include <cmath>

#include "base/options.h"
#include "base/values.h"
#include "model/space/node.h"

// A description is the space with each domain written as a map that has the key "$". A user's own
// map with that key is wrapped: {"$": "map", "fields": ...} or {"$": "constant", "value": ...}.
namespace tunewright {
namespace {

constexpr std::string_view kTag = "$";
constexpr std::string_view kDefault = "default";

bool has_tag(const Value& value) {
  if (value.is_map()) {
    for (const Entry& entry : value.as_map()) {
      if (entry.key == kTag || has_tag(entry.value)) {
        return true;
      }
    }
  } else if (value.is_list()) {
    for (const Value& item : value.as_list().items) {
      if (has_tag(item)) {
        return true;
      }
    }
  }
  return false;
}

Map tagged(std::string_view name) {
  Map map;
  map.set(kTag, name);
  return map;
}

Map tagged(std::string_view name, std::string_view key, Value value) {
  Map map = tagged(name);
  map.set(key, std::move(value));
  return map;
}

Map describe_range(const Range& range) {
  const auto number = [&](double value, std::optional<std::int64_t> exact = std::nullopt) {
    if (range.is_integer() && exact) {
      return Value(*exact);
    }
    const bool whole = range.is_integer() && value == std::floor(value) && value < 0x1.0p63;
    return whole ? Value(static_cast<std::int64_t>(value)) : Value(value);
  };
  const auto& [shape, first, second, q, whole_first, whole_second] = range.declaration();
  const bool normal = shape == Range::Shape::kNormal;
  Map map = tagged(range.name(), normal ? "mean" : "lower", number(first, whole_first));
  map.set(normal ? "sd" : "upper", number(second, whole_second));
  if (q) {
    map.set("q", number(*q));
  }
  return map;
}

List describe_all(const std::vector<Space>& spaces, bool is_tuple = false) {
  List list{.is_tuple = is_tuple};
  for (const Space& space : spaces) {
    list.items.push_back(space.describe());
  }
  return list;
}

Map describe_options(std::string_view name, const Space::Node& node) {
  Map description = tagged(name, "values", describe_all(node.children));
  if (!node.value.is_null()) {
    description.set("fingerprints", node.value);
  }
  return description;
}

Map with_default_of(const Space::Node& node, Map description) {
  if (node.default_value) {
    description.set(kDefault, *node.default_value);
  }
  return description;
}

Map describe_map(const Space::Node& node) {
  Map fields = node.value.as_map();
  auto child = node.children.begin();
  for (Entry& field : fields) {
    field.value = (child++)->describe();
  }
  return fields.contains(kTag) ? tagged("map", "fields", std::move(fields)) : fields;
}

[[noreturn]] Space lost_function(PartialConfig& /*config*/) {
  throw InvalidArgument("a function in a search space is not stored; give the space again");
}

std::vector<Space> read_all(const Value& descriptions, std::span<const Space> functions) {
  std::vector<Space> spaces;
  for (const Value& description : descriptions.as_list().items) {
    spaces.push_back(read_space(description, functions));
  }
  return spaces;
}

Space read_map(const Map& descriptions, std::span<const Space> functions) {
  std::vector<Space::Field> fields;
  for (const Entry& entry : descriptions) {
    fields.push_back({entry.key, read_space(entry.value, functions), entry.typed_key});
  }
  return Space::map(std::move(fields));
}

class DomainReader {
 public:
  DomainReader(const Map& description, std::span<const Space> functions)
      : name_(description.at(kTag).as_string()),
        fields_(name_, description),
        default_(description.find(kDefault)),
        functions_(functions) {
    fields_.take(kTag);
  }

  Space read() {
    Space space = dispatch();
    fields_.take(kDefault);
    fields_.finish();
    return default_ != nullptr ? space.with_default(*default_) : space;
  }

 private:
  const Value& need(std::string_view key) {
    const Value* value = fields_.take(key);
    if (value == nullptr) {
      throw InvalidArgument(fmt::format("{} needs '{}'", name_, key));
    }
    return *value;
  }

  Space read_range(Range::Shape shape) {
    const bool normal = shape == Range::Shape::kNormal;
    const Value& first = need(normal ? "mean" : "lower");
    const Value& second = need(normal ? "sd" : "upper");
    const auto whole = [](const Value& bound) {
      return bound.is_int() ? std::optional(bound.as_int()) : std::nullopt;
    };
    return make_range({shape, first.as_double(), second.as_double(),
                       name_.starts_with('q') ? std::optional(need("q").as_double()) : std::nullopt,
                       whole(first), whole(second)});
  }

  Space with_fingerprints(const Space& options) {
    const Value* fingerprints = fields_.take("fingerprints");
    // Grids inside a grid are multiplied out into more options.
    if (fingerprints == nullptr ||
        fingerprints->as_list().items.size() != options.node().children.size()) {
      return options;
    }
    Space::Node node = options.node();
    node.value = *fingerprints;
    return make_space(std::move(node));
  }

  Space dispatch() {
    if (const auto shape = Range::shape_named(name_)) {
      return read_range(*shape);
    }
    if (name_ == "choice") {
      return with_fingerprints(choice(read_all(need("values"), functions_)));
    }
    if (name_ == "grid") {
      return with_fingerprints(grid(read_all(need("values"), functions_)));
    }
    if (name_ == "when") {
      return read_space(need("space"), functions_)
          .when(need("parent").as_string(), need("values").as_list().items);
    }
    if (name_ == "function") {
      std::int64_t number = -1;
      fields_.read("number", number);
      const auto index = static_cast<std::size_t>(number);
      return index < functions_.size() ? functions_[index] : sample_from(lost_function);
    }
    if (name_ == "map") {
      return read_map(need("fields").as_map(), functions_);
    }
    if (name_ == "constant") {
      return need("value");
    }
    throw InvalidArgument(fmt::format("there is no domain named '{}'", name_));
  }

  std::string name_;
  OptionReader fields_;
  const Value* default_;  // it may be a null value
  std::span<const Space> functions_;
};

}  // namespace

Value Space::describe() const {
  const Node& node = *node_;
  switch (node.kind) {
    case NodeKind::kConstant:
      return has_tag(node.value) ? tagged("constant", "value", node.value) : node.value;
    case NodeKind::kRange:
      return with_default_of(node, describe_range(node.range));
    case NodeKind::kChoice:
      return with_default_of(node, describe_options("choice", node));
    case NodeKind::kGrid:
      return describe_options("grid", node);
    case NodeKind::kFunction:
      return with_default_of(node, tagged("function"));
    case NodeKind::kMap:
      return describe_map(node);
    case NodeKind::kList:
      return describe_all(node.children, node.value.as_list().is_tuple);
    case NodeKind::kConditional:
      break;
  }
  Map description = tagged("when", "parent", node.parent);
  description.set("values", node.value);
  description.set("space", node.children.front().describe());
  return description;
}

Space Space::from_description(const Value& description) { return read_space(description, {}); }

Space read_space(const Value& description, std::span<const Space> functions) {
  if (description.is_map()) {
    const Map& map = description.as_map();
    return map.contains(kTag) ? DomainReader(map, functions).read() : read_map(map, functions);
  }
  if (description.is_list() && has_tag(description)) {
    std::vector<Space> items = read_all(description, functions);
    return description.as_list().is_tuple ? Space::tuple(std::move(items))
                                          : Space::list(std::move(items));
  }
  return description;
}

}  // namespace tunewright
