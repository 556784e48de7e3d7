#pragma once

#include <cstddef>
#include <string_view>

namespace tunewright {

// The length of the UTF-8 character that `text` starts with, or 0 if it starts with none.
std::size_t utf8_length(std::string_view text);
bool is_utf8(std::string_view text);

}  // namespace tunewright
