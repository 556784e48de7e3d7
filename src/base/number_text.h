#pragma once

#include <charconv>
#include <optional>
#include <string_view>
#include <type_traits>

namespace tunewright {

// As std::from_chars, which Apple's C++ library has only for integers.
std::from_chars_result read_double(std::string_view text, double& number);

// Nothing unless all of the text is a number of this type.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  std::from_chars_result result{};
  if constexpr (std::is_floating_point_v<Number>) {
    result = read_double(text, number);
  } else {
    result = std::from_chars(text.data(), text.data() + text.size(), number);
  }
  return result.ec == std::errc() && result.ptr == text.data() + text.size() ? std::optional(number)
                                                                             : std::nullopt;
}

}  // namespace tunewright
