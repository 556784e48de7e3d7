#include "cli/spec/item.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/number_text.h"

namespace tunewright::cli {
namespace {}  // namespace

Value read_scalar(std::string_view text) {
  if (text.empty() || text == "~" || text == "null") {
    return {};
  }
  if (text == "true" || text == "True" || text == "false" || text == "False") {
    return text.size() == 4;
  }
  const std::string_view signless = text.substr(text.find_first_of("+-") == 0 ? 1 : 0);
  if (signless == ".inf") {
    return text.front() == '-' ? -HUGE_VAL : HUGE_VAL;
  }
  const auto is_digit = [&](std::size_t at) {
    return at < signless.size() && signless[at] >= '0' && signless[at] <= '9';
  };
  if (!(is_digit(0) || signless.starts_with('.')) || (signless.starts_with('0') && is_digit(1))) {
    return text;
  }
  const std::string_view digits = text.starts_with('+') ? signless : text;
  if (digits.find_first_of(".eE") == std::string_view::npos) {
    const std::optional<std::int64_t> whole = parse_number<std::int64_t>(digits);
    return whole ? Value(*whole) : Value(text);
  }
  const std::optional<double> number = parse_number<double>(digits);
  return number ? Value(*number) : Value(text);
}

Item Item::from_value(const Value& value, const std::string& where) {
  Item item{.where = where, .is_quoted = value.is_string()};
  if (value.is_list()) {
    item.kind = Kind::kList;
    for (const Value& part : value.as_list().items) {
      item.children.push_back(from_value(part, where));
    }
  } else if (value.is_map()) {
    item.kind = Kind::kMap;
    for (const Entry& entry : value.as_map()) {
      item.children.emplace_back(from_value(entry.value, where)).key = entry.key;
    }
  } else {
    item.text = value.is_string() ? value.as_string() : to_json(value);
  }
  return item;
}

const Item* Item::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Item::key);
  return is_map() && found != children.end() ? &*found : nullptr;
}

Item& Item::operator[](std::string_view name) {
  if (!is_map()) {
    *this = {.kind = Kind::kMap, .where = where, .key = key};
  }
  const auto found = std::ranges::find(children, name, &Item::key);
  return found != children.end()
             ? *found
             : children.emplace_back(Item{.where = where, .key = std::string(name)});
}

Value Item::value() const {
  if (kind == Kind::kScalar) {
    return is_quoted ? Value(text) : read_scalar(text);
  }
  List list;
  Map map;
  for (const Item& child : children) {
    is_map() ? map.append({child.key, child.value()}) : list.items.push_back(child.value());
  }
  return is_map() ? Value(std::move(map)) : Value(std::move(list));
}

// A scalar is saved as one character that says whether it was quoted, then its text.
Value Item::save() const {
  if (kind == Kind::kScalar) {
    return (is_quoted ? "\"" : " ") + text;
  }
  List list;
  Map map;
  for (const Item& child : children) {
    is_map() ? map.append({child.key, child.save()}) : list.items.push_back(child.save());
  }
  return is_map() ? Value(std::move(map)) : Value(std::move(list));
}

Item Item::load(const Value& saved, const std::string& where) {
  const auto unmark = [](const auto& self, Item& item) -> void {
    item.is_quoted = item.text.starts_with('"');
    item.text.erase(0, 1);
    for (Item& child : item.children) {
      self(self, child);
    }
  };
  Item item = from_value(saved, where);
  unmark(unmark, item);
  return item;
}

void Item::refuse(std::string_view complaint) const {
  throw InvalidArgument(fmt::format("{}: {}", where, complaint));
}

// The first key that an error message mentions.
const Item& Item::culprit(std::string_view complaint) const {
  const Item* found = this;
  std::size_t first = std::string_view::npos;
  for (const Item& child : children) {
    for (const std::string& mention : {"'" + child.key + "'", " " + child.key + " "}) {
      if (const std::size_t at = complaint.find(mention); is_map() && at < first) {
        first = at;
        found = &child;
      }
    }
  }
  return *found;
}

}  // namespace tunewright::cli
