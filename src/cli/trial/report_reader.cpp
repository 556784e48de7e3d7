#include "cli/trial/report_reader.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/json.h"
#include "base/utf8.h"
#include "cli/spec/item.h"
#include "tunewright/error.h"

namespace tunewright::cli {
namespace {

constexpr std::string_view kReportPrefix = "tunewright:";
constexpr std::size_t kQuotedBytes = 200;

Value number_in(const std::string& text, std::string_view metric) {
  if (const Value whole = read_scalar(text); whole.is_int()) {
    return whole.as_int();
  }
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  // An expression such as [0-9.]+ also takes the full stop of a sentence.
  if (end == text.c_str() ||
      text.find_first_not_of(" \t.,", end - text.c_str()) != std::string::npos) {
    throw InvalidArgument(fmt::format("the expression for '{}' matched '{}', which is not a number",
                                      metric, text.substr(0, kQuotedBytes)));
  }
  return number;
}

// A path that is not UTF-8 comes as it is from a shell, and with lone surrogates from Python. JSON
// allows neither, so both become what escape_bytes gives.
std::string with_stray_bytes_escaped(std::string_view json) {
  std::string text = escape_bytes(json);
  for (std::size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
    const std::string_view code = std::string_view(text).substr(at + 1, 4);
    if (code >= "ud80" && code <= "udbf") {
      at += 6;  // the second half of a pair
    } else if (code >= "udc8" && code <= "udcf") {
      text.replace(at + 2, 2, "ef");
    }
  }
  return text;
}

// An expression such as [0-9.]+ stops at the "e" of 3e-06, and would read it as 3.
std::string with_exponent(std::string_view match, std::string_view line) {
  static const RE2 exponent("[eE][+-]?[0-9]+");
  std::string number(match);
  if (!match.empty() && std::isdigit(static_cast<unsigned char>(match.back())) != 0) {
    const auto end = static_cast<std::size_t>(match.data() - line.data()) + match.size();
    if (re2::StringPiece found; exponent.Match({line.data(), line.size()}, end, line.size(),
                                               RE2::ANCHOR_START, &found, 1)) {
      number.append(found.data(), found.size());
    }
  }
  return number;
}

ProgramReport parse_report(std::string_view json) {
  try {
    ProgramReport report{parse_json(with_stray_bytes_escaped(json)).as_map()};
    if (const Value* path = report.metrics.find("_checkpoint")) {
      report.checkpoint = unescape_bytes(path->as_string());
      report.waits = true;
    }
    if (const Value* waits = report.metrics.find("_wait")) {
      report.waits |= waits->as_bool();
    }
    report.metrics.erase("_checkpoint");
    report.metrics.erase("_wait");
    return report;
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(fmt::format("the report {} cannot be read: {}",
                                      json.substr(0, kQuotedBytes), error.what()));
  }
}

}  // namespace

void check_pattern(const std::string& pattern) {
  const RE2 expression(pattern, RE2::Quiet);
  if (!expression.ok()) {
    throw InvalidArgument("the regular expression is malformed: " + expression.error());
  }
  if (expression.NumberOfCapturingGroups() > 1) {
    throw InvalidArgument(
        "the regular expression may have one group, around the number; write others as (?:...)");
  }
}

ReportReader::ReportReader(const Program& program) {
  for (const auto& [metric, pattern] : program.patterns) {
    patterns_.emplace_back(metric, std::make_shared<const RE2>(pattern, RE2::Quiet));
  }
}

void ReportReader::reset() {
  unfinished_ = {};
  matched_ = {};
}

void ReportReader::feed(std::size_t stream, std::string_view bytes, const Sink& sink) {
  std::string& line = unfinished_.at(stream);
  while (!bytes.empty()) {
    // A progress bar ends its lines with a carriage return.
    const std::size_t end = std::min(bytes.find_first_of("\r\n"), bytes.size());
    line += bytes.substr(0, std::min(end, kLongestLine + 1 - line.size()));
    if (end < bytes.size()) {
      read_line(std::exchange(line, {}), sink);
    }
    bytes.remove_prefix(std::min(end + 1, bytes.size()));
  }
}

void ReportReader::finish(const Sink& sink) {
  for (std::string& line : unfinished_) {
    read_line(std::exchange(line, {}), sink);
  }
  if (!matched_.empty()) {
    sink({std::exchange(matched_, {})});
  }
}

void ReportReader::read_line(std::string_view line, const Sink& sink) {
  const auto skip = [](std::string_view text, std::size_t count) {
    return text.substr(std::min(text.find_first_not_of(" \t", count), text.size()));
  };
  const std::string_view start = skip(line, 0);
  if (!start.starts_with(kReportPrefix) || !skip(start, kReportPrefix.size()).starts_with('{')) {
    match(line, sink);
    return;
  }
  if (line.size() > kLongestLine) {
    throw InvalidArgument(fmt::format("a report is over the limit of {} MiB", kLongestLine >> 20));
  }
  ProgramReport report = parse_report(skip(start, kReportPrefix.size()));
  for (const Entry& entry : std::exchange(matched_, {})) {
    report.metrics.set(entry.key, entry.value);
  }
  sink(std::move(report));
}

// A result is complete when every expression has matched, or one matches again.
void ReportReader::match(std::string_view line, const Sink& sink) {
  for (const auto& [metric, expression] : patterns_) {
    std::array<re2::StringPiece, 2> groups;
    const int count = expression->NumberOfCapturingGroups() + 1;
    if (line.empty() || !expression->Match({line.data(), line.size()}, 0, line.size(),
                                           RE2::UNANCHORED, groups.data(), count)) {
      continue;
    }
    if (matched_.contains(metric)) {
      sink({std::exchange(matched_, {})});
    }
    const re2::StringPiece group = groups.at(count - 1);
    matched_.set(metric, number_in(with_exponent({group.data(), group.size()}, line), metric));
  }
  if (!matched_.empty() && matched_.size() == patterns_.size()) {
    sink({std::exchange(matched_, {})});
  }
}

}  // namespace tunewright::cli
