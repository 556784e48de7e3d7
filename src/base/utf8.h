#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tunewright {

// The length of the UTF-8 character that `text` starts with, or 0 if it starts with none.
std::size_t utf8_length(std::string_view text);
bool is_utf8(std::string_view text);

// Any bytes as UTF-8, for names in an object store. A byte that is not part of a character becomes
// the private-use character U+EF00 + byte, and so does each byte of such a character.
std::string escape_bytes(std::string_view bytes);
std::string unescape_bytes(std::string_view text);

}  // namespace tunewright
