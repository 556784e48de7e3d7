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

// Pads or cuts every line of `lines` to `width` cells, and appends it.
void append_csv_lines(std::string& out, std::string_view lines, std::size_t width);
// A line break within quotes does not count.
std::string_view after_first_line(std::string_view text);

// Formats CSV rows under a header that grows. New columns go at the end.
class CsvColumns {
 public:
  // These fill the current row. The values must live until it ends.
  void set(std::string_view name, const Value& value);
  void set_all(const Map& map, std::string_view prefix = {});
  // Appends the current row as one line.
  void end_row(std::string& out);
  // Ends the current row, keeping only the columns that it has added.
  void skip_row();
  // Appends one line, with the flat keys of `row` as its columns.
  void append_row(std::string& out, const Map& row);

  // Adds a column unless it exists, and returns whether it is new.
  bool add(std::string_view name);
  [[nodiscard]] std::string header() const;
  [[nodiscard]] std::size_t size() const { return names_.size(); }

 private:
  std::size_t column_of(std::string_view name);

  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> columns_;  // filled when the order first differs
  std::vector<const Value*> cells_;                       // of the current row; null is blank
  std::size_t expected_ = 0;                              // the column after the one last set
};

}  // namespace tunewright
