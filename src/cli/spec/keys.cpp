#include "cli/spec/keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/spec/document.h"
#include "cli/spec/domain.h"
#include "cli/spelling.h"

namespace tunewright::cli {
namespace {

using Type = Key::Type;

std::string flag_of(const Key& key) {
  std::string flag = fmt::format("--{}", key.flag.empty() ? key.name : key.flag);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::optional<double> seconds_in(std::string_view text) {
  constexpr std::string_view kUnits = "smhd";
  constexpr std::array kSeconds{1.0, 60.0, 3600.0, 86400.0};
  const std::size_t unit = text.empty() ? std::string_view::npos : kUnits.find(text.back());
  const bool has_unit = unit != std::string_view::npos;
  const Value number = read_scalar(text.substr(0, text.size() - (has_unit ? 1 : 0)));
  return number.is_int() || number.is_float()
             ? std::optional(number.as_double() * (has_unit ? kSeconds[unit] : 1))
             : std::nullopt;
}

std::optional<bool> switch_in(const std::string& text) {
  const Value value = read_scalar(text == "yes" || text == "on"   ? "true"
                                  : text == "no" || text == "off" ? "false"
                                                                  : text);
  return value.is_bool() ? std::optional(value.as_bool()) : std::nullopt;
}

// An option's value may be a YAML list or map.
Item flag_value(const std::string& text, const std::string& flag, bool may_nest) {
  return may_nest && text.find_first_of("[{") == 0 ? parse_document(text, flag)
                                                   : Item::scalar(text, flag);
}

void assign(Item& map, const std::string& assignment, const std::string& flag, bool may_nest) {
  const std::size_t sign = assignment.find('=');
  if (sign == 0 || sign == std::string::npos) {
    throw InvalidArgument(fmt::format("{} takes NAME=VALUE, not '{}'", flag, assignment));
  }
  std::string name = assignment.substr(0, sign);
  Item* holder = &map;
  for (std::size_t slash = 0; may_nest && (slash = name.find('/')) != std::string::npos;) {
    holder = &(*holder)[name.substr(0, slash)];
    name.erase(0, slash + 1);
  }
  ((*holder)[name] = flag_value(assignment.substr(sign + 1), flag, may_nest)).key = name;
}

void apply_policy(Item& policy, const std::string& flag, const Arguments& arguments) {
  if (!policy.is_map()) {
    const Item name = policy;
    (policy["name"] = name).key = "name";
  }
  // A flag that names another policy drops the file's options, which that policy would refuse.
  if (const auto name = arguments.text(flag); name && *name != policy["name"].text) {
    policy.children.clear();
    policy["name"].text = *name;
    policy.where = policy["name"].where = flag;
  }
  for (const std::string& option : arguments.all(flag + "-option")) {
    assign(policy, option, flag + "-option", true);
  }
}

void apply_flag(Item& item, const Key& key, const std::string& flag, const Arguments& arguments) {
  if (key.type == Type::kPolicy) {
    apply_policy(item, flag, arguments);
  } else if (key.type == Type::kMap) {
    for (const std::string& assignment : arguments.all(flag)) {
      assign(item, assignment, flag, key.name == "params");
    }
  } else if (key.type == Type::kTexts || key.type == Type::kMaps) {
    item = {.kind = Item::Kind::kList, .where = flag, .key = item.key};
    for (const std::string& text : arguments.all(flag)) {
      item.children.push_back(flag_value(text, flag, key.type == Type::kMaps));
    }
  } else {
    const std::string text = key.type == Type::kSwitch ? "true" : *arguments.text(flag);
    const bool lifts_limit = key.name == "time_budget" && text == "-1";
    item = {.where = flag, .key = item.key, .text = lifts_limit ? "null" : text};
  }
}

// The expected type, for an error message. Nullopt if the item has that type.
std::optional<std::string_view> expectation(const Item& item, Type type) {
  const auto is_scalar = [](const Item& part) { return part.kind == Item::Kind::kScalar; };
  const auto unless = [](bool is_right, std::string_view wanted) {
    return is_right ? std::nullopt : std::optional(wanted);
  };
  const Value value = is_scalar(item) ? read_scalar(item.text) : Value();
  const bool is_number = value.is_int() || value.is_float();
  switch (type) {
    case Type::kText:
      return unless(is_scalar(item), "text");
    case Type::kTexts:
      return unless(!item.is_map() && std::ranges::all_of(item.children, is_scalar),
                    "text or a list of texts");
    case Type::kInteger:
      return unless(value.is_int() || (is_number && std::abs(value.as_double()) < 0x1p53 &&
                                       value.as_double() == std::trunc(value.as_double())),
                    "a whole number");
    case Type::kNumber:
      return unless(is_number && value.as_double() >= 0, "a number of at least 0");
    case Type::kSeconds:
      return unless(seconds_in(item.text) >= 0.0, "a time such as 90, 5m or 2h");
    case Type::kSwitch:
      return unless(switch_in(item.text).has_value(), "true or false");
    case Type::kMap:
      return unless(item.is_map(), "a map");
    case Type::kPolicy:
      return unless(item.kind != Item::Kind::kList, "a name, or a map with a name and options");
    case Type::kMaps:
      return unless(
          item.kind == Item::Kind::kList && std::ranges::all_of(item.children, &Item::is_map),
          "a list of maps");
    case Type::kCommand:
      break;
  }
  return unless(!item.is_map(), "text or a list of arguments");
}

void check_choices_of(const Item& item, const Key& key) {
  const std::vector<std::string> choices = split_words(key.choices);
  for (const Item& given : item.kind == Item::Kind::kList ? item.children : std::vector{item}) {
    if (!choices.empty() && std::ranges::count(choices, given.text) == 0) {
      given.refuse(unknown(key.name, given.text, choices));
    }
  }
}

Map schema_of(const Key& key) {
  const auto typed = [](Value type) { return Map{{"type", std::move(type)}}; };
  const std::vector<std::string> choices = split_words(key.choices);
  Map text =
      choices.empty() ? typed("string") : Map{{"enum", List{{choices.begin(), choices.end()}}}};
  const auto list_of = [](const Map& items) { return Map{{"type", "array"}, {"items", items}}; };
  const auto either = [](const Map& one, const Map& other) {
    return Map{{"anyOf", List{{one, other}}}};
  };
  switch (key.type) {
    case Type::kText:
      return text;
    case Type::kTexts:
      return either(text, list_of(text));
    case Type::kInteger:
      return typed("integer");
    case Type::kNumber:
      return {{"type", "number"}, {"minimum", 0}};
    case Type::kSeconds:
      return {{"type", List{{"number", "string"}}},
              {"minimum", 0},
              {"pattern", "^[0-9.eE+-]+[smhd]?$"}};
    case Type::kSwitch:
      return typed("boolean");
    case Type::kMap:
      return typed("object");
    case Type::kPolicy:
      return either(text, {{"type", "object"}, {"required", List{{Value("name")}}}});
    case Type::kMaps:
      return list_of(typed("object"));
    case Type::kCommand:
      break;
  }
  return typed(List{{"string", "array"}});
}

}  // namespace

std::vector<Option> flags_for(std::initializer_list<std::string_view> names) {
  std::vector<Option> options;
  for (const Key& key : experiment_keys()) {
    if (key.type == Type::kCommand ||
        (names.size() > 0 && std::ranges::count(names, key.name) == 0)) {
      continue;
    }
    options.push_back(
        {flag_of(key), std::string(key.value), std::string(key.help), split_words(key.choices)});
    if (key.type == Type::kPolicy) {
      options.push_back({flag_of(key) + "-option", "NAME=VALUE", "One of its options"});
    }
  }
  return options;
}

Map experiment_schema() {
  Map properties{{"$schema", Map{{"type", "string"}}}};
  for (const Key& key : experiment_keys()) {
    Map schema = schema_of(key);
    schema.set("description", key.help);
    properties.set(key.name, std::move(schema));
  }
  return {{"$schema", "https://json-schema.org/draft/2020-12/schema"},
          {"title", "Tunewright experiment"},
          {"type", "object"},
          {"additionalProperties", false},
          {"properties", std::move(properties)}};
}

void apply_flags(Item& description, const Arguments& arguments) {
  for (const Key& key : experiment_keys()) {
    if (const std::string flag = flag_of(key);
        arguments.has(flag) || arguments.has(flag + "-option")) {
      Item& item = description[key.name];
      item.where = item.is_null() ? flag : item.where;
      apply_flag(item, key, flag, arguments);
    }
  }
  if (!arguments.command.empty()) {
    const List words{{arguments.command.begin(), arguments.command.end()}};
    (description["command"] = Item::from_value(words, "the command")).key = "command";
  }
}

void check_keys(const Item& description) {
  std::vector<std::string> names;
  for (const Key& key : experiment_keys()) {
    names.emplace_back(key.name);
  }
  for (const Item& item : description.children) {
    const auto key = std::ranges::find(experiment_keys(), item.key, &Key::name);
    if (item.key == "$schema" || (key != experiment_keys().end() && item.is_null())) {
      continue;
    }
    if (key == experiment_keys().end()) {
      item.refuse(unknown("key", item.key, names));
    }
    if (const std::optional<std::string_view> wanted = expectation(item, key->type)) {
      item.refuse(fmt::format("{} must be {}{}", item.key, *wanted,
                              item.text.empty() ? "" : ", not '" + item.text + "'"));
    }
    check_choices_of(item, *key);
  }
}

const Item* Fields::find(std::string_view key) const {
  const Item* item = description_.find(key);
  return item == nullptr || item->is_null() ? nullptr : item;
}

std::string Fields::text(std::string_view key, std::string_view otherwise) const {
  return find(key) != nullptr ? find(key)->text : std::string(otherwise);
}

std::vector<std::string> Fields::texts(std::string_view key) const {
  if (const Item* item = find(key); item != nullptr && item->kind == Item::Kind::kScalar) {
    return {item->text};
  }
  std::vector<std::string> all;
  for (const Item& child : children(key)) {
    all.push_back(child.text);
  }
  return all;
}

std::optional<std::int64_t> Fields::integer(std::string_view key) const {
  if (find(key) == nullptr) {
    return std::nullopt;
  }
  const Value value = read_scalar(text(key));
  return value.is_int() ? value.as_int() : static_cast<std::int64_t>(value.as_double());
}

std::optional<double> Fields::number(std::string_view key) const { return seconds_in(text(key)); }

bool Fields::is_on(std::string_view key, bool otherwise) const {
  return switch_in(text(key)).value_or(otherwise);
}

std::map<std::string, double> Fields::numbers(std::string_view key) const {
  std::map<std::string, double> all;
  for (const Item& child : children(key)) {
    const std::optional<double> number = read_scalar(child.text).number();
    if (!number) {
      child.refuse(fmt::format("{} must be a number, not '{}'", child.key, child.text));
    }
    all[child.key] = *number;
  }
  return all;
}

std::span<const Item> Fields::children(std::string_view key) const {
  return find(key) != nullptr ? std::span(find(key)->children) : std::span<const Item>();
}

}  // namespace tunewright::cli
