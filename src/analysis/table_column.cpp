#include "analysis/table_column.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tunewright {
namespace {

using CellType = Value::Type;

constexpr std::int64_t kLargestExactInteger = std::int64_t{1} << 53;

// Lists are not shared, since users may change a data frame's list in place.
bool is_shared(CellType type) { return type == CellType::kString || type == CellType::kOpaque; }

}  // namespace

void TableColumn::set_last(std::size_t row, const Value& value) {
  resize(row);
  types_.push_back(value.type());
  words_.push_back(word_of(value));
}

void TableColumn::resize(std::size_t rows) {
  types_.resize(rows, CellType::kNull);
  words_.resize(rows);
}

std::int64_t TableColumn::word_of(const Value& value) {
  switch (value.type()) {
    case CellType::kNull:
      return 0;
    case CellType::kBool:
      return value.as_bool() ? 1 : 0;
    case CellType::kInt:
      return value.as_int();
    case CellType::kFloat:
      return std::bit_cast<std::int64_t>(value.as_double());
    default:
      if (!is_shared(value.type()) || objects_.empty() || objects_.back() != value) {
        objects_.push_back(value);
      }
      return std::ssize(objects_) - 1;
  }
}

Value TableColumn::at(std::size_t row) const {
  switch (types_[row]) {
    case CellType::kNull:
      return {};
    case CellType::kBool:
      return words_[row] != 0;
    case CellType::kInt:
      return words_[row];
    case CellType::kFloat:
      return std::bit_cast<double>(words_[row]);
    default:
      return objects_[words_[row]];
  }
}

bool TableColumn::repeats(std::size_t row) const {
  return row > 0 && is_shared(types_[row]) && types_[row - 1] == types_[row] &&
         words_[row - 1] == words_[row];
}

std::optional<std::vector<std::int64_t>> TableColumn::integers() const {
  return std::ranges::count(types_, CellType::kInt) == std::ssize(types_) ? std::optional(words_)
                                                                          : std::nullopt;
}

std::optional<std::vector<double>> TableColumn::floats() const {
  if (std::ranges::count(types_, CellType::kNull) == std::ssize(types_)) {
    return std::nullopt;
  }
  std::vector<double> numbers(size(), NAN);
  for (std::size_t row = 0; row < size(); ++row) {
    const std::int64_t word = words_[row];
    if (types_[row] == CellType::kFloat) {
      numbers[row] = std::bit_cast<double>(word);
    } else if (types_[row] == CellType::kInt && word >= -kLargestExactInteger &&
               word <= kLargestExactInteger) {
      numbers[row] = static_cast<double>(word);
    } else if (types_[row] != CellType::kNull) {
      return std::nullopt;
    }
  }
  return numbers;
}

}  // namespace tunewright
