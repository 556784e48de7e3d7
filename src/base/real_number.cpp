#include "base/real_number.h"

#include <charconv>
#include <string_view>

namespace tunewright {
namespace {

std::optional<double> read_whole_text(std::string_view text) {
  double number = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  return error == std::errc() && end == last ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<double> real_number(const Value& value) {
  if (!value.is_opaque()) {
    return value.is_bool() ? std::nullopt : value.number();
  }
  const std::string_view text = value.as_opaque()->text;
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) {
    return read_whole_text(text);
  }
  const std::optional<double> numerator = read_whole_text(text.substr(0, slash));
  const std::optional<double> denominator = read_whole_text(text.substr(slash + 1));
  return numerator && denominator ? std::optional(*numerator / *denominator) : std::nullopt;
}

}  // namespace tunewright
