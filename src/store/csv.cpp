#include "store/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/values.h"

namespace tunewright {
namespace {

bool is_number(std::string_view text) {
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end && text.find_first_of("nN") == std::string_view::npos;
}

bool looks_like_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \n");
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos &&
         !is_number(text);
}

// The length of the first line without its line break, and how many cells it has.
std::pair<std::size_t, std::size_t> measure_line(std::string_view text) {
  std::size_t length = 0;
  std::size_t cells = 1;
  for (bool is_quoted = false; length < text.size(); ++length) {
    if (text[length] == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && text[length] == ',') {
      ++cells;
    } else if (!is_quoted && text[length] == '\n') {
      break;
    }
  }
  return {length, cells};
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

void CsvColumns::append_row(std::string& out, const Map& row) {
  cells_.assign(names_.size(), nullptr);
  const bool is_first = names_.empty();
  std::size_t column = 0;
  for_each_flat(row, [&](std::string_view name, const Value& value) {
    // Keys nearly always come in the header's order, and only one with a '/' can come twice.
    if (is_first && columns_.empty() && name.find('/') == std::string_view::npos) {
      column = names_.size();
      names_.emplace_back(name);
    } else if (column >= names_.size() || names_[column] != name) {
      column = column_of(name);
    }
    cells_.resize(names_.size());
    cells_[column++] = &value;
  });
  for (std::size_t index = 0; index < cells_.size(); ++index) {
    if (index > 0) {
      out += ',';
    }
    if (cells_[index] != nullptr) {
      append_csv_cell(out, *cells_[index]);
    }
  }
  out += '\n';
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

std::string CsvColumns::widen(std::string_view rows) const {
  std::string wide;
  wide.reserve(rows.size());
  while (!rows.empty()) {
    const auto [length, cells] = measure_line(rows);
    wide += rows.substr(0, length);
    wide.append(names_.size() - std::min(cells, names_.size()), ',');
    wide += '\n';
    rows.remove_prefix(std::min(length + 1, rows.size()));
  }
  return wide;
}

std::string_view CsvColumns::without_header(std::string_view text) {
  return text.substr(std::min(measure_line(text).first + 1, text.size()));
}

}  // namespace tunewright
