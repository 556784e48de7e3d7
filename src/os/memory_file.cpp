#include "os/memory_file.h"

#include <sys/mman.h>

namespace tunewright {

Descriptor make_memory_file(const char* label) {
  return opened(memfd_create(label, MFD_CLOEXEC), "create a file in memory");
}

std::string path_of(const Descriptor& file) {
  return "/proc/self/fd/" + std::to_string(file.get());
}

}  // namespace tunewright
