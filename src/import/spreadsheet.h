#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "tunewright/value.h"

namespace tunewright {

inline constexpr std::size_t kMostSpreadsheetBytes = std::size_t{64} << 20;

struct Spreadsheet {
  struct Row {
    std::size_t number = 0;    // as a spreadsheet program shows it
    std::vector<Value> cells;  // one for each column. An empty one is empty text.
  };

  std::vector<std::string> columns;
  std::vector<Row> rows;
};

// Reads a CSV file as spreadsheets save it. The header is the first row that has the cell `column`,
// which also tells the separator. Throws InvalidArgument, saying where.
Spreadsheet read_spreadsheet(const std::filesystem::path& file, const std::string& column);

}  // namespace tunewright
