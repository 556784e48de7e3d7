#include "analysis/text.h"

#include <fmt/core.h>

#include <cmath>

#include "base/values.h"

namespace tunewright::analysis {

std::string brief(double number, int digits) {
  constexpr double kLargestInFull = 1e9;
  if (std::isnan(number)) {
    return "NaN";
  }
  const double size = std::abs(number);
  const bool is_whole = number == std::round(number) || size >= std::pow(10, digits - 1);
  return is_whole && size < kLargestInFull ? fmt::format("{:.0f}", number)
                                           : fmt::format("{:.{}g}", number, digits);
}

std::string brief(const Value& value) {
  return value.is_float() ? brief(value.as_double()) : to_text(value);
}

std::string with_commas(std::size_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

std::string shortened(std::string text, std::size_t bytes) {
  if (text.size() <= bytes) {
    return text;
  }
  const auto is_continuation = [](unsigned char byte) { return (byte & 0xC0U) == 0x80U; };
  while (bytes > 0 && is_continuation(text[bytes])) {
    --bytes;
  }
  text.resize(bytes);
  return text + "…";
}

}  // namespace tunewright::analysis
