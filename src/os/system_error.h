#pragma once

#include <cerrno>
#include <string_view>

namespace tunewright {

// Throws Error as "cannot <action>: <reason>".
[[noreturn]] void throw_system_error(std::string_view action, int code = errno);
// Like throw_system_error, but throws StorageError where the storage is full or read-only.
[[noreturn]] void throw_write_error(std::string_view action, int code = errno);

}  // namespace tunewright
