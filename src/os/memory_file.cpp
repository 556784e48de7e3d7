#include "os/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include "os/system_error.h"

namespace tunewright {

std::shared_ptr<void> map_shared(const Descriptor& file, std::size_t size) {
  // A hole in the file would give SIGBUS on a full disk.
  if (lseek(file.get(), 0, SEEK_END) == 0 && !write_all(file, std::string(size, '\0'))) {
    throw_write_error("write a temporary file");
  }
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (address == MAP_FAILED) {
    throw_system_error("map shared memory");
  }
  return {address, [size](void* mapped) { munmap(mapped, size); }};
}

}  // namespace tunewright
