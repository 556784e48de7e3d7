#include "analysis/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/number_text.h"
#include "base/values.h"

namespace tunewright::analysis {
namespace {

// The start of the UTF-8 character that holds the byte at `index`.
std::size_t character_start(const std::string& text, std::size_t index) {
  while (index > 0 && (static_cast<unsigned char>(text[index]) & 0xC0U) == 0x80U) {
    --index;
  }
  return index;
}

}  // namespace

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

bool has_few_digits(double number) {
  return parse_number<double>(fmt::format("{:.8g}", number)) == number;
}

std::string parameter_text(const Value& value) {
  if (!value.is_float()) {
    return to_text(value);
  }
  return brief(value.as_double(), has_few_digits(value.as_double()) ? 8 : 4);
}

std::string with_commas(std::size_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

std::string shortened(std::string text, std::size_t bytes) {
  if (text.size() <= bytes) {
    return text;
  }
  text.resize(character_start(text, bytes));
  return text + "…";
}

std::vector<std::string> shortened_apart(std::vector<std::string> texts, std::size_t bytes) {
  const std::vector<std::string> whole = texts;
  for (std::string& text : texts) {
    std::size_t shared = 0;  // the longest start that it has in common with another
    for (const std::string& other : whole) {
      if (other != text) {
        shared =
            std::max<std::size_t>(shared, std::ranges::mismatch(text, other).in1 - text.begin());
      }
    }
    text = shared < bytes
               ? shortened(text, bytes)
               : "…" + shortened(text.substr(character_start(text, shared - (bytes / 2))), bytes);
  }
  return texts;
}

}  // namespace tunewright::analysis
