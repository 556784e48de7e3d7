#include "cli/terminal.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <limits>

#include "base/json.h"
#include "base/text.h"
#include "os/system_error.h"
#include "os/terminal.h"

namespace tunewright::cli {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw_system_error("write to standard output");
  }
}

void print_json(const Value& value) { print(to_json(value, {.indent = 2, .strict = true}) + "\n"); }

void print_aside(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void print_error(std::string_view message) {
  const char* no_color = std::getenv("NO_COLOR");
  const bool has_colour = terminal_size(stderr) && (no_color == nullptr || *no_color == '\0');
  std::string text = has_colour ? "tunewright: \x1b[1;31merror:\x1b[0m " : "tunewright: error: ";
  do {
    const std::string_view line = message.substr(0, message.find('\n'));
    text += printable(line) + "\n";
    message.remove_prefix(std::min(message.size(), line.size() + 1));
  } while (!message.empty());
  print_aside(text);
}

std::size_t table_width() {
  const std::optional<TerminalSize> size = terminal_size(stdout);
  return size ? size->columns : std::numeric_limits<int>::max();
}

}  // namespace tunewright::cli
