#include "os/record_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <tuple>

#include "os/files.h"

namespace tunewright {

RecordFile::RecordFile(const std::filesystem::path& path, std::size_t size, bool maps)
    : file_(::open(path.c_str(), O_RDWR | O_CLOEXEC)), size_(size) {
  if (!file_) {
    files::fail("write", path, errno);
  }
  if (maps) {
    void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
    memory_ = memory == MAP_FAILED ? nullptr : memory;
  }
}

RecordFile::~RecordFile() {
  if (memory_ != nullptr) {
    ::munmap(memory_, size_);
  }
}

void RecordFile::write(std::string_view bytes) const {
  if (memory_ != nullptr) {
    std::memcpy(memory_, bytes.data(), size_);
  } else {
    std::ignore = ::pwrite(file_.get(), bytes.data(), size_, 0);
  }
}

}  // namespace tunewright
