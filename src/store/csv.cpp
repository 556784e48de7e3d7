#include "store/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "base/number_text.h"
#include "base/values.h"

namespace tunewright {
namespace {

bool is_number(std::string_view text) {
  return parse_number<double>(text) && text.find_first_of("nN") == std::string_view::npos;
}

bool looks_like_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \n");
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos &&
         !is_number(text);
}

struct CsvLine {
  std::size_t length = 0;  // without the line break
  std::size_t cells = 1;
};

// The first line, or only its first `most_cells` cells.
CsvLine measure_line(std::string_view text, std::size_t most_cells = SIZE_MAX) {
  CsvLine line;
  for (bool is_quoted = false; line.length < text.size(); ++line.length) {
    const char letter = text[line.length];
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (letter == '\n' || (letter == ',' && line.cells >= most_cells))) {
      break;
    } else if (!is_quoted && letter == ',') {
      ++line.cells;
    }
  }
  return line;
}

}  // namespace

void append_csv_text(std::string& out, std::string_view text) {
  const bool needs_quotes = std::ranges::any_of(text, [](char letter) {
    return letter == ',' || letter == '"' || letter == '\n' || letter == '\r';
  });
  if (needs_quotes) {
    out += '"';
  }
  if (looks_like_formula(text)) {
    out += '\'';
  }
  if (!needs_quotes) {
    out += text;
    return;
  }
  for (const char letter : text) {
    out.append(letter == '"' ? 2 : 1, letter);
  }
  out += '"';
}

void append_csv_cell(std::string& out, const Value& value) {
  switch (value.type()) {
    case Value::Type::kNull:
      break;
    case Value::Type::kBool:
      out += value.as_bool() ? "True" : "False";
      break;
    case Value::Type::kInt: {
      const fmt::format_int digits(value.as_int());
      out.append(digits.data(), digits.size());
      break;
    }
    case Value::Type::kFloat:
      append_float(out, value.as_double());
      break;
    case Value::Type::kString:
      append_csv_text(out, value.as_string());
      break;
    default:
      append_csv_text(out, to_text(value));
  }
}

void append_csv_lines(std::string& out, std::string_view lines, std::size_t width) {
  while (!lines.empty()) {
    const auto [length, cells] = measure_line(lines, width);
    out += lines.substr(0, length);
    out.append(width - std::min(cells, width), ',');
    out += '\n';
    lines = after_first_line(lines.substr(length));
  }
}

std::string_view after_first_line(std::string_view text) {
  return text.substr(std::min(measure_line(text).length + 1, text.size()));
}

void CsvColumns::set(std::string_view name, const Value& value) {
  // Keys nearly always come in the header's order.
  if (expected_ >= names_.size() || names_[expected_] != name) {
    expected_ = column_of(name);
  }
  cells_.resize(names_.size());
  cells_[expected_++] = &value;
}

void CsvColumns::set_all(const Map& map, std::string_view prefix) {
  std::string name(prefix);
  for_each_flat(map, [&](std::string_view key, const Value& value) {
    set(name.replace(prefix.size(), std::string::npos, key), value);
  });
}

void CsvColumns::end_row(std::string& out) {
  cells_.resize(names_.size());
  for (std::size_t index = 0; index < cells_.size(); ++index) {
    if (index > 0) {
      out += ',';
    }
    if (cells_[index] != nullptr) {
      append_csv_cell(out, *cells_[index]);
    }
  }
  out += '\n';
  skip_row();
}

void CsvColumns::skip_row() {
  cells_.clear();
  expected_ = 0;
}

void CsvColumns::append_row(std::string& out, const Map& row) {
  const bool is_first = names_.empty();
  for_each_flat(row, [&](std::string_view name, const Value& value) {
    // Only a key with a '/' can come twice, so the first row needs no look-ups until one does.
    if (is_first && columns_.empty() && name.find('/') == std::string_view::npos) {
      names_.emplace_back(name);
    }
    set(name, value);
  });
  end_row(out);
}

bool CsvColumns::add(std::string_view name) {
  const std::size_t before = names_.size();
  return column_of(name) == before;
}

std::size_t CsvColumns::column_of(std::string_view name) {
  for (std::size_t column = columns_.size(); column < names_.size(); ++column) {
    columns_.emplace(names_[column], column);
  }
  const auto [entry, is_new] = columns_.try_emplace(std::string(name), names_.size());
  if (is_new) {
    names_.emplace_back(name);
  }
  return entry->second;
}

std::string CsvColumns::header() const {
  std::string line;
  for (const std::string& name : names_) {
    append_csv_text(line, name);
    line += ',';
  }
  line.resize(std::max<std::size_t>(line.size(), 1));
  line.back() = '\n';
  return line;
}

}  // namespace tunewright
