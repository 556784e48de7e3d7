#pragma once

#include <string>
#include <string_view>

#include "tunewright/value.h"

namespace tunewright {

struct JsonStyle {
  int indent = 0;  // 0 writes one line
  bool sort_keys = false;
  // Writes NaN and the infinities as null. Otherwise they are Python's NaN, Infinity, -Infinity.
  bool strict = false;
};

// An opaque value becomes its text; a byte that is not UTF-8 becomes U+FFFD.
void append_json(std::string& out, const Value& value, const JsonStyle& style = {});
void append_json(std::string& out, const Map& map, const JsonStyle& style = {});
void append_json_string(std::string& out, std::string_view text);
std::string to_json(const Value& value, const JsonStyle& style = {});

// Also reads NaN, Infinity and -Infinity. Throws InvalidArgument for malformed or too deep text.
Value parse_json(std::string_view text);

}  // namespace tunewright
