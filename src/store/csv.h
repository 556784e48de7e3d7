#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tunewright/value.h"

namespace tunewright {

// Quotes where needed. Text that a spreadsheet would run as a formula gets a leading apostrophe.
void append_csv_text(std::string& out, std::string_view text);
// As Python prints it. Null is blank.
void append_csv_cell(std::string& out, const Value& value);

// Formats maps as CSV rows under a header that grows. New columns go at the end.
class CsvColumns {
 public:
  // Appends one line, with the flat keys of `row` as its columns.
  void append_row(std::string& out, const Map& row);
  [[nodiscard]] std::string header() const;
  [[nodiscard]] std::size_t size() const { return names_.size(); }

  // Pads every line of `rows` with blanks up to the present width.
  [[nodiscard]] std::string widen(std::string_view rows) const;
  // What follows the first line.
  static std::string_view without_header(std::string_view text);

 private:
  std::size_t column_of(std::string_view name);

  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> columns_;  // filled when the order first differs
  std::vector<const Value*> cells_;
};

}  // namespace tunewright
