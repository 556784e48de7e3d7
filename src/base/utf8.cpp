#include "base/utf8.h"

#include <algorithm>

namespace tunewright {
namespace {

// U+EF80 to U+EFFF are these two bytes and a third.
bool starts_with_escaped_byte(std::string_view text) {
  return utf8_length(text) == 3 && (text.starts_with("\xEE\xBE") || text.starts_with("\xEE\xBF"));
}

}  // namespace

// The ranges are those of table 3-7 in the Unicode Standard.
std::size_t utf8_length(std::string_view text) {
  const auto is_within = [&](std::size_t index, unsigned low, unsigned high) {
    return index < text.size() && static_cast<unsigned char>(text[index]) >= low &&
           static_cast<unsigned char>(text[index]) <= high;
  };
  const auto continues = [&](std::size_t index) { return is_within(index, 0x80, 0xBF); };
  if (is_within(0, 0x00, 0x7F)) {
    return 1;
  }
  if (is_within(0, 0xC2, 0xDF)) {
    return continues(1) ? 2 : 0;
  }
  const unsigned low = is_within(0, 0xE0, 0xE0) ? 0xA0 : is_within(0, 0xF0, 0xF0) ? 0x90 : 0x80;
  const unsigned high = is_within(0, 0xED, 0xED) ? 0x9F : is_within(0, 0xF4, 0xF4) ? 0x8F : 0xBF;
  if (!is_within(0, 0xE0, 0xF4) || !is_within(1, low, high) || !continues(2)) {
    return 0;
  }
  if (is_within(0, 0xE0, 0xEF)) {
    return 3;
  }
  return continues(3) ? 4 : 0;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = static_cast<unsigned char>(text[0]) < 0x80 ? 1 : utf8_length(text);
    if (length == 0) {
      return false;
    }
    text.remove_prefix(length);
  }
  return true;
}

std::string escape_bytes(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = starts_with_escaped_byte(bytes) ? 0 : utf8_length(bytes);
    if (length == 0) {
      const auto byte = static_cast<unsigned char>(bytes[0]);
      text += {'\xEE', static_cast<char>(0xBCU | (byte >> 6U)),
               static_cast<char>(0x80U | (byte & 0x3FU))};
    }
    text += bytes.substr(0, length);
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

std::string unescape_bytes(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const bool is_escaped = starts_with_escaped_byte(text);
    bytes += is_escaped ? static_cast<char>(((text[1] & 0x03) << 6) | (text[2] & 0x3F)) : text[0];
    text.remove_prefix(is_escaped ? 3 : 1);
  }
  return bytes;
}

}  // namespace tunewright
