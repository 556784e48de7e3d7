#include "os/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include "os/system_error.h"

namespace tunewright {

std::shared_ptr<void> map_shared(const Descriptor& file, std::size_t size) {
  void* address = ftruncate(file.get(), static_cast<off_t>(size)) == 0
                      ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0)
                      : MAP_FAILED;
  if (address == MAP_FAILED) {
    throw_system_error("map shared memory");
  }
  return {address, [size](void* mapped) { munmap(mapped, size); }};
}

}  // namespace tunewright
