#include "driver/console.h"

#include <cstdio>
#include <string>

#include "os/terminal.h"

namespace tunewright {
namespace {

// Errors are ignored: a closed pipe or a lost terminal must not end the run.
void write_to(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

}  // namespace

Console standard_console() {
  Console console{
      .print = [](std::string_view text) { write_to(stdout, text); },
      .warn = [](std::string_view text) { write_to(stderr, std::string(text) + "\n"); }};
  if (terminal_size(stdout)) {
    console.terminal_size = [] {
      const TerminalSize size = terminal_size(stdout).value_or(TerminalSize());
      return Console::Size{size.columns, size.rows};
    };
  }
  return console;
}

}  // namespace tunewright
