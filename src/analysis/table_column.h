#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "tunewright/value.h"

namespace tunewright {

// A column of values of any types, in nine bytes a cell. A string or an opaque value that repeats
// from one cell to the next is held once.
class TableColumn {
 public:
  // Makes `row` the last one, with nulls in the rows that were skipped.
  void set_last(std::size_t row, const Value& value);
  void resize(std::size_t rows);

  [[nodiscard]] std::size_t size() const { return types_.size(); }
  [[nodiscard]] Value at(std::size_t row) const;
  // Whether the cell shares its string or opaque value with the one above it.
  [[nodiscard]] bool repeats(std::size_t row) const;

  // Nothing unless every cell is an integer.
  [[nodiscard]] std::optional<std::vector<std::int64_t>> integers() const;
  // With NaN for null. Nothing if all cells are null, or if a double cannot hold one exactly.
  // Booleans do not count as numbers.
  [[nodiscard]] std::optional<std::vector<double>> floats() const;

 private:
  std::int64_t word_of(const Value& value);

  std::vector<Value::Type> types_;
  std::vector<std::int64_t> words_;  // a boolean, an integer, a double's bits, or a place below
  std::vector<Value> objects_;
};

}  // namespace tunewright
