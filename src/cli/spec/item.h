#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tunewright/error.h"
#include "tunewright/value.h"

namespace tunewright::cli {

// A part of an experiment's description as it was written, and where.
struct Item {
  enum class Kind : std::uint8_t { kScalar, kList, kMap };

  Kind kind = Kind::kScalar;
  std::string where;  // "run.yaml:12" or "--samples"
  std::string key;    // in the map that holds it
  std::string text;   // of a scalar
  bool is_quoted = false;
  std::vector<Item> children;

  static Item scalar(std::string text, std::string where) {
    return {.where = std::move(where), .text = std::move(text)};
  }
  static Item from_value(const Value& value, const std::string& where);

  [[nodiscard]] bool is_map() const { return kind == Kind::kMap; }
  [[nodiscard]] bool is_null() const { return kind == Kind::kScalar && value().is_null(); }
  [[nodiscard]] const Item* find(std::string_view name) const;
  // Adds the key if it is absent.
  Item& operator[](std::string_view name);

  [[nodiscard]] Value value() const;
  // Lossless conversions to and from the stored form.
  [[nodiscard]] Value save() const;
  static Item load(const Value& saved, const std::string& where);

  // Throws InvalidArgument, saying where.
  [[noreturn]] void refuse(std::string_view complaint) const;
  // Runs the action, and adds the place to an InvalidArgument that it throws.
  auto locating(const auto& action) const {
    try {
      return action();
    } catch (const InvalidArgument& error) {
      culprit(error.what()).refuse(error.what());
    }
  }

 private:
  [[nodiscard]] const Item& culprit(std::string_view complaint) const;
};

// What unquoted text stands for: null, a boolean, a number or itself. "1e-4" is a number, and
// "007", "no" and "1_000" are text.
Value read_scalar(std::string_view text);

}  // namespace tunewright::cli
