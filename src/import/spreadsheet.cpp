#include "import/spreadsheet.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/spirit/home/x3.hpp>
#include <optional>
#include <set>

#include "base/number_text.h"
#include "base/text.h"
#include "base/utf8.h"
#include "os/files.h"
#include "tunewright/error.h"

namespace tunewright {

namespace {

using Record = std::vector<std::string>;

// RFC 4180. It stops before a record whose quotes do not pair up.
std::vector<Record> parse_records(std::string_view& text, char separator) {
  namespace x3 = boost::spirit::x3;
  const auto end_of_cell = x3::lit(separator) | x3::eol | x3::eoi;
  const auto blanks = x3::omit[*x3::lit(' ')];
  const auto quoted = x3::rule<class QuotedCell, std::string>() =
      blanks >> '"' >> *(~x3::char_('"') | ('"' >> x3::char_('"'))) >> '"' >> blanks >>
      &end_of_cell;
  const auto bare = x3::rule<class BareCell, std::string>() =
      !(blanks >> '"') >> *(x3::char_ - end_of_cell);
  const auto cell = x3::rule<class Cell, std::string>() = quoted | bare;
  std::vector<Record> records;
  while (!text.empty()) {
    Record record;
    std::string_view::const_iterator next = text.begin();  // NOLINT(modernize-use-auto)
    if (!x3::parse(next, text.end(), (cell % separator) >> (x3::eol | x3::eoi), record)) {
      break;
    }
    text = {next, text.end()};
    for (std::string& each : record) {
      boost::replace_all(each, "\u00A0", " ");
      boost::trim(each);
    }
    records.push_back(std::move(record));
  }
  return records;
}

bool is_blank(const Record& record) { return std::ranges::all_of(record, &std::string::empty); }

// Whether the text is like 12,345,678 with this mark, before any decimals.
bool is_grouped(std::string_view text, char mark) {
  std::vector<std::string> groups;
  text.remove_prefix(text.starts_with('-') ? 1 : 0);
  boost::split(groups, text.substr(0, text.find_first_not_of(std::string("0123456789") + mark)),
               [&](char letter) { return letter == mark; });
  return groups.size() > 1 && !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](const std::string& group) { return group.size() == 3; });
}

std::optional<Value> number_in_cell(std::string text, char decimal_mark) {
  boost::replace_first(text, "\u2212", "-");
  boost::replace_all(text, "\u202F", " ");
  const bool is_percentage = text.ends_with('%');
  boost::trim_right_if(text, boost::is_any_of("% "));
  text.erase(0, text.starts_with('+') ? 1 : 0);
  for (const char mark : {decimal_mark == ',' ? '.' : ',', ' '}) {
    if (is_grouped(text, mark)) {
      std::erase(text, mark);
    }
  }
  std::ranges::replace(text, decimal_mark, '.');
  if (const std::optional<std::int64_t> whole = parse_number<std::int64_t>(text);
      whole && !is_percentage) {
    return text.size() > 1 && text.front() == '0' ? std::nullopt : std::optional<Value>(*whole);
  }
  const std::optional<double> number = parse_number<double>(is_percentage ? text + "e-2" : text);
  return number ? std::optional<Value>(*number) : std::nullopt;
}

// "1,234" and "1.234" could be either, so the cells that cannot be are counted.
char decimal_mark_in(std::span<const Record> records, char separator) {
  std::int64_t commas = 0;
  std::int64_t points = 0;
  for (const Record& record : records) {
    for (const std::string& cell : record) {
      const std::size_t last = cell.find_last_of(".,");
      if (last != std::string::npos && !is_grouped(cell, cell[last]) &&
          number_in_cell(cell, cell[last])) {
        ++(cell[last] == ',' ? commas : points);
      }
    }
  }
  return commas > points || (commas == points && separator == ';') ? ',' : '.';
}

Value value_in_cell(const std::string& cell, char decimal_mark) {
  if (boost::iequals(cell, "true") || boost::iequals(cell, "false")) {
    return cell.size() == 4;
  }
  return cell == "None" ? Value() : number_in_cell(cell, decimal_mark).value_or(cell);
}

std::string text_of(const std::filesystem::path& file) {
  std::string text = files::read(file, kMostSpreadsheetBytes + 1).value_or("");
  if (text.size() > kMostSpreadsheetBytes) {
    throw InvalidArgument(fmt::format("{} is over the limit of {} MiB for a CSV file",
                                      file.native(), kMostSpreadsheetBytes >> 20));
  }
  if (!is_utf8(text) || text.find('\0') != std::string::npos) {
    throw InvalidArgument(
        file.native() +
        " is not an Optuna storage, and not text in UTF-8: save a spreadsheet as 'CSV UTF-8'");
  }
  return text.erase(0, text.starts_with("\uFEFF") ? 3 : 0);
}

Spreadsheet to_spreadsheet(const std::vector<Record>& records, std::size_t header, char separator,
                           const std::string& name) {
  const Record& names = records[header];
  const char decimal_mark = decimal_mark_in(std::span(records).subspan(header + 1), separator);
  Spreadsheet sheet;
  std::set<std::string> seen;
  for (const std::string& column : names) {
    if (!column.empty() && !seen.insert(column).second) {
      throw InvalidArgument(fmt::format("{} has two columns named '{}'", name, column));
    }
    sheet.columns.push_back(column);
  }
  for (std::size_t index = header + 1; index < records.size(); ++index) {
    Record record = records[index];
    if (is_blank(record) || record == names) {
      continue;
    }
    while (record.size() > names.size() && record.back().empty()) {
      record.pop_back();
    }
    if (record.size() > names.size()) {
      throw InvalidArgument(fmt::format("{}, row {}: it has {} cells, and the header has {}", name,
                                        index + 1, record.size(), names.size()));
    }
    record.resize(names.size());
    Spreadsheet::Row& row = sheet.rows.emplace_back(Spreadsheet::Row{index + 1});
    for (const std::string& cell : record) {
      row.cells.push_back(value_in_cell(cell, decimal_mark));
    }
  }
  return sheet;
}

}  // namespace

Spreadsheet read_spreadsheet(const std::filesystem::path& file, const std::string& column) {
  const std::string text = text_of(file);
  for (const char separator : {',', ';', '\t', '|'}) {
    std::string_view rest = text;
    const std::vector<Record> records = parse_records(rest, separator);
    const auto header = std::ranges::find_if(records, [&](const Record& record) {
      return std::ranges::count(record, column) > 0 &&
             std::ranges::count(record, "") + 1 < std::ssize(record);
    });
    if (header == records.end()) {
      continue;
    }
    if (!rest.empty()) {
      throw InvalidArgument(fmt::format("{}, row {}: a quote is not closed, or text follows it",
                                        file.native(), records.size() + 1));
    }
    return to_spreadsheet(records, static_cast<std::size_t>(header - records.begin()), separator,
                          file);
  }
  throw InvalidArgument(fmt::format(
      "{} has no header with the column '{}' and others. It starts: {}", file.native(), column,
      cut_to_width(printable(text.substr(0, text.find_first_of("\r\n"))), 200)));
}

}  // namespace tunewright
