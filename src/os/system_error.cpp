#include "os/system_error.h"

#include <fmt/core.h>

#include <cstring>

#include "tunewright/error.h"

namespace tunewright {

void throw_system_error(std::string_view action, int code) {
  throw Error(fmt::format("cannot {}: {}", action, std::strerror(code)));
}

void throw_write_error(std::string_view action, int code) {
  if (code == ENOSPC || code == EDQUOT || code == EROFS) {
    throw StorageError(fmt::format("cannot {}: {}", action, std::strerror(code)));
  }
  throw_system_error(action, code);
}

}  // namespace tunewright
