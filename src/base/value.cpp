#include "tunewright/value.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/values.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

template <typename T, typename Data>
auto& expect(Data& data, const Value& value, std::string_view expected) {
  auto* held = std::get_if<T>(&data);
  if (held == nullptr) {
    throw InvalidArgument(fmt::format("expected {}, got {}", expected, type_name(value)));
  }
  return *held;
}

}  // namespace

Map::Map(std::initializer_list<Entry> entries) : entries_(entries) {}

const Value* Map::find(std::string_view key) const {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  return entry == entries_.end() ? nullptr : &entry->value;
}

Value* Map::find(std::string_view key) {
  return const_cast<Value*>(std::as_const(*this).find(key));
}

const Value* Map::find_flat(std::string_view path) const {
  if (const Value* value = find(path)) {
    return value;
  }
  // A key may itself hold a '/', so every split is tried.
  for (auto slash = path.find('/'); slash != std::string_view::npos;
       slash = path.find('/', slash + 1)) {
    const Value* parent = find(path.substr(0, slash));
    if (parent != nullptr && parent->is_map()) {
      if (const Value* value = parent->as_map().find_flat(path.substr(slash + 1))) {
        return value;
      }
    }
  }
  return nullptr;
}

std::optional<double> Map::number(std::string_view path) const {
  const Value* value = find_flat(path);
  return value == nullptr ? std::nullopt : value->number();
}

const Value& Map::at(std::string_view path) const {
  if (const Value* value = find_flat(path)) {
    return *value;
  }
  std::vector<std::string_view> keys;
  keys.reserve(size());
  for (const Entry& entry : entries_) {
    keys.push_back(entry.key);
  }
  throw InvalidArgument(
      fmt::format("there is no key '{}' among [{}]", path, fmt::join(keys, ", ")));
}

void Map::set(std::string_view key, Value value) {
  if (Value* existing = find(key)) {
    *existing = std::move(value);
  } else {
    entries_.push_back({std::string(key), std::move(value)});
  }
}

void Map::append(Entry entry) { entries_.push_back(std::move(entry)); }

bool Map::erase(std::string_view key) {
  return std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; }) > 0;
}

void Map::reserve(std::size_t size) { entries_.reserve(size); }

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

std::optional<double> Value::number() const {
  switch (type()) {
    case Type::kBool:
      return as_bool() ? 1.0 : 0.0;
    case Type::kInt:
    case Type::kFloat:
      return as_double();
    default:
      return std::nullopt;
  }
}

bool Value::as_bool() const { return expect<bool>(data_, *this, "a boolean"); }
std::int64_t Value::as_int() const { return expect<std::int64_t>(data_, *this, "an integer"); }
double Value::as_double() const {
  return is_int() ? static_cast<double>(as_int()) : expect<double>(data_, *this, "a number");
}
const std::string& Value::as_string() const {
  return expect<std::string>(data_, *this, "a string");
}
const List& Value::as_list() const { return expect<List>(data_, *this, "a list"); }
List& Value::as_list() { return expect<List>(data_, *this, "a list"); }
const Map& Value::as_map() const { return expect<Map>(data_, *this, "a map"); }
Map& Value::as_map() { return expect<Map>(data_, *this, "a map"); }
const std::shared_ptr<const Opaque>& Value::as_opaque() const {
  return expect<std::shared_ptr<const Opaque>>(data_, *this, "an object");
}

bool operator==(const Value& left, const Value& right) {
  if (left.type() != right.type()) {
    return false;
  }
  switch (left.type()) {
    case Value::Type::kNull:
      return true;
    case Value::Type::kBool:
      return left.as_bool() == right.as_bool();
    case Value::Type::kInt:
      return left.as_int() == right.as_int();
    case Value::Type::kFloat:
      return left.as_double() == right.as_double() ||
             (std::isnan(left.as_double()) && std::isnan(right.as_double()));
    case Value::Type::kString:
      return left.as_string() == right.as_string();
    case Value::Type::kList:
      return left.as_list().is_tuple == right.as_list().is_tuple &&
             left.as_list().items == right.as_list().items;
    case Value::Type::kMap:
      return left.as_map() == right.as_map();
    case Value::Type::kOpaque:
      return left.as_opaque()->digest == right.as_opaque()->digest;
  }
  return false;
}

bool operator==(const Map& left, const Map& right) {
  const auto is_in_right = [&](const Entry& entry) {
    return std::ranges::any_of(right, [&](const Entry& other) {
      return entry.key == other.key && !entry.typed_key == !other.typed_key &&
             entry.value == other.value;
    });
  };
  return left.size() == right.size() && std::ranges::all_of(left, is_in_right);
}

}  // namespace tunewright
