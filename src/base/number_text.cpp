#include "base/number_text.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

namespace tunewright {

std::from_chars_result read_double(std::string_view text, double& number) {
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), number);
  // Before version 5, the library rounds what is out of range without an error.
  const std::string_view digits =
      text.substr(0, std::min(text.find_first_of("eEiI"), std::size_t(end - text.data())));
  const bool is_out_of_range = (std::isinf(number) || number == 0) &&
                               digits.find_first_of("123456789") != std::string_view::npos;
  return {end, error == std::errc() && is_out_of_range ? std::errc::result_out_of_range : error};
}

}  // namespace tunewright
