#pragma once

#include <cstddef>
#include <string_view>

// The shared libraries of this process, numbered in the order in which they were loaded.
namespace tunewright {

std::size_t count_libraries();
// Whether the constants of a library from `first` up to `last` contain the text.
bool libraries_contain(std::size_t first, std::size_t last, std::string_view text);

}  // namespace tunewright
