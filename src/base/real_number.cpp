#include "base/real_number.h"

#include <string_view>

#include "base/number_text.h"

namespace tunewright {

std::optional<double> real_number(const Value& value) {
  if (!value.is_opaque()) {
    return value.is_bool() ? std::nullopt : value.number();
  }
  const std::string_view text = value.as_opaque()->text;
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) {
    return parse_number<double>(text);
  }
  const std::optional<double> numerator = parse_number<double>(text.substr(0, slash));
  const std::optional<double> denominator = parse_number<double>(text.substr(slash + 1));
  return numerator && denominator ? std::optional(*numerator / *denominator) : std::nullopt;
}

}  // namespace tunewright
