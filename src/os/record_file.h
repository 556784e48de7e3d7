#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

#include "os/descriptor.h"

namespace tunewright {

// An existing file of fixed size whose whole content is overwritten often. What was written
// survives the death of this process, but is never synced.
class RecordFile {
 public:
  // With `maps`, a write is a copy into shared memory and makes no system call. Throws
  // StorageError.
  RecordFile(const std::filesystem::path& path, std::size_t size, bool maps);
  ~RecordFile();
  RecordFile(const RecordFile&) = delete;
  RecordFile& operator=(const RecordFile&) = delete;

  // `bytes` has the file's size. A failure is not reported.
  void write(std::string_view bytes) const;

 private:
  Descriptor file_;
  std::size_t size_;
  void* memory_ = nullptr;
};

}  // namespace tunewright
