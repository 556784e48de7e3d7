#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Text for people to read in a terminal or a page.
namespace tunewright {

// Drops or replaces control characters, escape sequences and bytes that are not UTF-8.
std::string printable(std::string_view line);
// The number of UTF-8 characters.
std::size_t width_of(std::string_view text);
// Shortens a longer line to `width` characters, of which the last three are dots.
std::string cut_to_width(std::string_view line, std::size_t width);

// "45s", "3m 20s", "2h 05m"
std::string format_duration(double seconds);
// Quotes the word, where needed, so that a POSIX shell reads it back unchanged.
std::string shell_quoted(std::string_view word);

}  // namespace tunewright
