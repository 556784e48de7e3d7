#include "os/libraries.h"

namespace tunewright {

// POSIX cannot list the loaded libraries, so they count as one that may contain anything.
std::size_t count_libraries() { return 1; }

bool libraries_contain(std::size_t /*first*/, std::size_t /*last*/, std::string_view /*text*/) {
  return true;
}

}  // namespace tunewright
