#include "exec/local/output_tail.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/utf8.h"
#include "os/open_file.h"

namespace tunewright {
namespace {

constexpr std::int64_t kLastLinesBytes = 8192;
constexpr char kEscape = '\x1b';

std::int64_t size_of(const std::string& path) {
  const std::optional<FileStatus> status = status_of(path);
  return status && status->is_regular ? status->size : 0;
}

std::string read_range(const std::string& path, std::int64_t from, std::int64_t to) {
  return to <= from ? "" : read_at(open_to_read(path), from, to - from).value_or("");
}

// The length of the partial line that `bytes` starts with, or 0 if no other line follows it.
std::size_t partial_line_length(std::string_view bytes) {
  const std::size_t end = bytes.find('\n');
  return end == std::string_view::npos || end + 1 == bytes.size() ? 0 : end + 1;
}

std::size_t escape_length(std::string_view text) {
  if (text.size() > 1 && text[1] == '[') {
    const auto* const last = std::find_if(
        text.begin() + 2, text.end(), [](char letter) { return letter >= '@' && letter <= '~'; });
    return std::min(static_cast<std::size_t>(last - text.begin()) + 1, text.size());
  }
  if (text.size() > 1 && text[1] == ']') {
    const std::size_t end = text.find_first_of("\a\x1b", 2);
    return end == std::string_view::npos ? text.size() : end + (text[end] == kEscape ? 0 : 1);
  }
  return std::min<std::size_t>(2, text.size());
}

void append_line(std::string& out, std::string_view line) {
  line = line.substr(0, line.find_last_not_of('\r') + 1);
  line.remove_prefix(line.rfind('\r') + 1);
  while (!line.empty()) {
    const auto first = static_cast<unsigned char>(line.front());
    std::size_t length = utf8_length(line);
    if (first == kEscape) {
      length = escape_length(line);
    } else if (length == 0) {
      out += "\xEF\xBF\xBD";
      length = 1;
    } else if (first == '\t' || (first >= ' ' && first != '\x7f')) {
      out += line.substr(0, length);
    }
    line.remove_prefix(length);
  }
  out += '\n';
}

}  // namespace

std::string to_console_text(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = std::min(bytes.find('\n'), bytes.size());
    append_line(text, bytes.substr(0, length));
    bytes.remove_prefix(std::min(length + 1, bytes.size()));
  }
  return text;
}

OutputTail::OutputTail(std::string path, double now)
    : path_(std::move(path)), start_(size_of(path_)), offset_(start_), refilled_at_(now) {}

std::string OutputTail::read(double now, bool is_last) {
  const double refill = (now - std::exchange(refilled_at_, now)) * kRefillBytesPerSecond;
  allowance_ = std::min<double>(allowance_ + refill, kBurstBytes);
  const std::int64_t size = size_of(path_);
  if (size < offset_) {
    start_ = offset_ = 0;
  }
  const bool is_flooded = static_cast<double>(size - offset_) > allowance_;
  if (size == offset_ || (is_flooded && !is_last && allowance_ < kBurstBytes)) {
    return {};
  }
  const std::int64_t from = std::max(offset_, size - static_cast<std::int64_t>(kBurstBytes));
  std::string bytes = read_range(path_, from, size);
  std::string text;
  if (from > offset_) {
    const std::size_t broken = partial_line_length(bytes);
    bytes.erase(0, broken);
    const std::int64_t skipped = from + static_cast<std::int64_t>(broken) - offset_;
    text = fmt::format("[{} bytes of output are only in {}]\n", skipped, path_);
    offset_ += skipped;
    allowance_ = 0;
  }
  const std::size_t whole = is_last ? bytes.size() : bytes.rfind('\n') + 1;
  text += to_console_text(std::string_view(bytes).substr(0, whole));
  allowance_ = std::max(allowance_ - static_cast<double>(text.size()), 0.0);
  // Skip the text that a progress bar has already overwritten.
  const std::size_t redrawn = bytes.rfind('\r', bytes.find_last_not_of('\r')) + 1;
  offset_ += static_cast<std::int64_t>(std::max(whole, redrawn));
  return text;
}

std::string OutputTail::last_lines() const {
  const std::int64_t size = size_of(path_);
  const std::int64_t from = std::max(start_, size - kLastLinesBytes);
  const std::string bytes = read_range(path_, from, size);
  return to_console_text(
      std::string_view(bytes).substr(from > start_ ? partial_line_length(bytes) : 0));
}

}  // namespace tunewright
