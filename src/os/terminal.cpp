#include "os/terminal.h"

#include <sys/ioctl.h>

#include <cstdlib>
#include <string_view>

namespace tunewright {

std::optional<TerminalSize> terminal_size(std::FILE* stream) {
  const char* kind = std::getenv("TERM");
  winsize size{};
  if ((kind != nullptr && std::string_view(kind) == "dumb") ||
      ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) {
    return std::nullopt;
  }
  return size.ws_col == 0 || size.ws_row == 0 ? TerminalSize()
                                              : TerminalSize{size.ws_col, size.ws_row};
}

}  // namespace tunewright
