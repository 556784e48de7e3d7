#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdint>

#include "base/utf8.h"

namespace tunewright {
namespace {

// The length of the escape sequence that `text` starts with (ECMA-48).
std::size_t escape_length(std::string_view text) {
  if (!text.starts_with("\x1b[")) {
    return 1;
  }
  const auto end = std::ranges::find_if(text.substr(2), [](char letter) { return letter >= '@'; });
  return std::min(text.size(), static_cast<std::size_t>(end - text.begin()) + 1);
}

}  // namespace

std::size_t width_of(std::string_view text) {
  const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

std::string printable(std::string_view line) {
  std::string text;
  while (!line.empty()) {
    const auto byte = static_cast<unsigned char>(line[0]);
    std::size_t length = utf8_length(line);
    if (byte == 0x1B) {
      length = escape_length(line);
    } else if (length == 0 || byte < 0x20 || byte == 0x7F ||
               (byte == 0xC2 && static_cast<unsigned char>(line[1]) < 0xA0)) {
      text += byte < 0x20 ? ' ' : '?';
    } else {
      text += line.substr(0, length);
    }
    line.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

std::string cut_to_width(std::string_view line, std::size_t width) {
  constexpr std::string_view kEllipsis = "...";
  if (width_of(line) <= width) {
    return std::string(line);
  }
  std::size_t end = 0;
  for (std::size_t shown = kEllipsis.size(); shown < width; ++shown) {
    end += std::max<std::size_t>(utf8_length(line.substr(end)), 1);
  }
  return std::string(line.substr(0, end)).append(kEllipsis);
}

std::string format_duration(double seconds) {
  if (!(seconds >= 10 && seconds < 1e9)) {
    return fmt::format("{:.1f}s", seconds);
  }
  const std::int64_t whole = std::llround(seconds);
  if (whole < 60) {
    return fmt::format("{}s", whole);
  }
  return whole < 3600 ? fmt::format("{}m {:02}s", whole / 60, whole % 60)
                      : fmt::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+.,/:=@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) {
    return std::string(word);
  }
  std::string quoted = "'";
  for (const char letter : word) {
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return quoted + "'";
}

}  // namespace tunewright
