#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace tunewright {

class Value;
struct Entry;

// An object that only its own language can read, such as a pickled Python class.
struct Opaque {
  std::string text;            // what tables and log files show
  std::string digest;          // hash of the serialised form; equal digests mean equal objects
  std::string payload;         // the serialised form, unless `file` holds it
  std::string file;            // absolute path of the serialised form, or empty
  std::shared_ptr<void> live;  // the object itself, in the process that made this value
};

struct List {
  std::vector<Value> items;
  bool is_tuple = false;
};

// Keys with values, in insertion order. Look-up is linear: configs and results are small.
class Map {
 public:
  // Defined below, where Entry is complete.
  Map();
  Map(const Map& other);
  Map(Map&& other) noexcept;
  Map& operator=(const Map& other);
  Map& operator=(Map&& other) noexcept;
  ~Map();
  Map(std::initializer_list<Entry> entries);

  // Null if the key is absent.
  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] Value* find(std::string_view key);
  // Like find, but "a/b" also reaches key b of a map under key a.
  [[nodiscard]] const Value* find_flat(std::string_view path) const;
  // The number at find_flat(path). Nothing if it is absent or not a number.
  [[nodiscard]] std::optional<double> number(std::string_view path) const;
  // Like find_flat, but throws InvalidArgument if the path is absent.
  [[nodiscard]] const Value& at(std::string_view path) const;
  [[nodiscard]] const Value& operator[](std::string_view path) const { return at(path); }
  [[nodiscard]] bool contains(std::string_view key) const { return find(key) != nullptr; }

  // Replaces the key's value, or adds the key at the end.
  void set(std::string_view key, Value value);
  // Adds an entry without a look-up. The key must be new.
  void append(Entry entry);
  bool erase(std::string_view key);
  void reserve(std::size_t size);

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const;
  [[nodiscard]] const Entry* begin() const;
  [[nodiscard]] const Entry* end() const;
  [[nodiscard]] Entry* begin();
  [[nodiscard]] Entry* end();

 private:
  std::vector<Entry> entries_;
};

// One value of a config or a result. NaN and the infinities are ordinary numbers.
class Value {
 public:
  enum class Type : std::uint8_t { kNull, kBool, kInt, kFloat, kString, kList, kMap, kOpaque };

  Value() = default;
  Value(std::nullptr_t) {}
  template <std::same_as<bool> Bool>
  Value(Bool value) : data_(value) {}
  template <std::integral Int>
    requires(!std::same_as<Int, bool>)
  Value(Int value) : data_(static_cast<std::int64_t>(value)) {}
  Value(double value) : data_(value) {}
  Value(std::string value) : data_(std::move(value)) {}
  Value(std::string_view value) : data_(std::string(value)) {}
  Value(const char* value) : data_(std::string(value)) {}
  Value(List value) : data_(std::move(value)) {}
  Value(Map value) : data_(std::move(value)) {}
  Value(std::shared_ptr<const Opaque> value) : data_(std::move(value)) {}

  // Defined out of line, so that not every file compiles the recursive variant's members.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  [[nodiscard]] Type type() const { return static_cast<Type>(data_.index()); }
  [[nodiscard]] bool is_null() const { return type() == Type::kNull; }
  [[nodiscard]] bool is_bool() const { return type() == Type::kBool; }
  [[nodiscard]] bool is_int() const { return type() == Type::kInt; }
  [[nodiscard]] bool is_float() const { return type() == Type::kFloat; }
  [[nodiscard]] bool is_string() const { return type() == Type::kString; }
  [[nodiscard]] bool is_list() const { return type() == Type::kList; }
  [[nodiscard]] bool is_map() const { return type() == Type::kMap; }
  [[nodiscard]] bool is_opaque() const { return type() == Type::kOpaque; }

  // An integer, a float, or a boolean as 0 or 1. Nothing for other types.
  [[nodiscard]] std::optional<double> number() const;

  // Each throws InvalidArgument for another type. as_double also takes an integer.
  [[nodiscard]] bool as_bool() const;
  [[nodiscard]] std::int64_t as_int() const;
  [[nodiscard]] double as_double() const;
  [[nodiscard]] const std::string& as_string() const;
  [[nodiscard]] const List& as_list() const;
  [[nodiscard]] List& as_list();
  [[nodiscard]] const Map& as_map() const;
  [[nodiscard]] Map& as_map();
  [[nodiscard]] const std::shared_ptr<const Opaque>& as_opaque() const;

 private:
  std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Map,
               std::shared_ptr<const Opaque>>
      data_;
};

struct Entry {
  std::string key;
  Value value;
  // Set where the key is not a string, as in Python's {0: 1.5}; `key` is then its text.
  std::shared_ptr<const Value> typed_key = nullptr;
};

// Same type and content. NaN equals NaN, and the order of a map's keys does not count.
bool operator==(const Value& left, const Value& right);
bool operator==(const Map& left, const Map& right);

inline Map::Map() = default;
inline Map::Map(const Map& other) = default;
inline Map::Map(Map&& other) noexcept = default;
inline Map& Map::operator=(const Map& other) = default;
inline Map& Map::operator=(Map&& other) noexcept = default;
inline Map::~Map() = default;
inline std::size_t Map::size() const { return entries_.size(); }
inline bool Map::empty() const { return entries_.empty(); }
inline const Entry* Map::begin() const { return entries_.data(); }
inline const Entry* Map::end() const { return entries_.data() + entries_.size(); }
inline Entry* Map::begin() { return entries_.data(); }
inline Entry* Map::end() { return entries_.data() + entries_.size(); }

}  // namespace tunewright
