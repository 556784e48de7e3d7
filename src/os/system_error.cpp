#include "os/system_error.h"

#include <fmt/format.h>

#include <system_error>

namespace tunewright {

std::string describe_system_error(std::string_view action, int code) {
  const char* hint = code == EAGAIN   ? " (see ulimit -u, and the container's limit on processes)"
                     : code == EMFILE ? " (see ulimit -n)"
                                      : "";
  return fmt::format("cannot {}: {}{}", action, std::generic_category().message(code), hint);
}

void throw_system_error(std::string_view action, int code) {
  if (code == EAGAIN || code == ENOMEM || code == EMFILE || code == ENFILE || code == ENOBUFS) {
    throw ResourceShortage(describe_system_error(action, code));
  }
  throw Error(describe_system_error(action, code));
}

void throw_write_error(std::string_view action, int code) {
  if (code == ENOSPC || code == EDQUOT || code == EROFS || code == EIO || code == ESTALE) {
    throw StorageError(describe_system_error(action, code));
  }
  throw_system_error(action, code);
}

}  // namespace tunewright
