#pragma once

#include <cstddef>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace tunewright {

struct TerminalSize {
  std::size_t columns = 80;
  std::size_t rows = 24;
};

// Nothing unless the stream is a terminal that understands escape sequences.
std::optional<TerminalSize> terminal_size(std::FILE* stream);

}  // namespace tunewright
