#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "os/terminal.h"
#include "tunewright/value.h"

namespace tunewright::cli {

// To standard output. Throws Error if that cannot be written.
void print(std::string_view text);
// Indented, with null for NaN and the infinities, so that any reader takes it.
void print_json(const Value& value);
// To standard error, as it is.
void print_aside(std::string_view text);
// To standard error, under a label that is coloured on a terminal unless NO_COLOR is set.
void print_error(std::string_view message);

// The columns that a table may take: all it needs, unless standard output is a terminal.
std::size_t table_width();

}  // namespace tunewright::cli
