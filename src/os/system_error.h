#pragma once

#include <cerrno>
#include <string>
#include <string_view>

#include "tunewright/error.h"

namespace tunewright {

// The system is out of processes, threads, descriptors or memory. The call may succeed later.
class ResourceShortage : public Error {
 public:
  using Error::Error;
};

// "cannot <action>: <reason>", and the limit to raise if there is one.
std::string describe_system_error(std::string_view action, int code = errno);
// Throws that message, as ResourceShortage or Error.
[[noreturn]] void throw_system_error(std::string_view action, int code = errno);
// Like throw_system_error, but throws StorageError where the storage is full, read-only or failing.
[[noreturn]] void throw_write_error(std::string_view action, int code = errno);

}  // namespace tunewright
