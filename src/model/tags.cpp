#include "model/tags.h"

#include <fmt/format.h>

#include "base/values.h"

namespace tunewright {
namespace {

bool is_tag_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '-';
}

}  // namespace

std::string tag_text(const Value& value) {
  if (value.is_float()) {
    return fmt::format("{:.4f}", value.as_double());
  }
  std::string text;
  bool is_in_run = false;
  for (const char c : to_text(value)) {
    if (is_tag_character(c) || !is_in_run) {
      text += is_tag_character(c) ? c : '_';
    }
    is_in_run = !is_tag_character(c);
  }
  text.erase(text.find_last_not_of('_') + 1);
  return text.erase(0, text.find_first_not_of('_'));
}

}  // namespace tunewright
