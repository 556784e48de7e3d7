#pragma once

#include <filesystem>
#include <memory>

namespace tunewright {

// The right to write an experiment. It ends with this object or with its process, is not inherited
// by forked children, and excludes another holder in the same process too.
//
// It is a lock on a file that names the holder. Where locks are missing or may not reach other
// machines, the holder also touches the file regularly, and loses the lock if it stops doing so.
class WriterLock {
 public:
  // Throws StorageError, naming the holder, if there is one. The private folder must exist.
  explicit WriterLock(const std::filesystem::path& experiment);
  ~WriterLock();
  WriterLock(const WriterLock&) = delete;
  WriterLock& operator=(const WriterLock&) = delete;

  // Whether a living process holds the lock. Writes nothing and never disturbs the holder.
  static bool is_held(const std::filesystem::path& experiment);

  // Whether the file system has working locks and belongs to this machine alone.
  [[nodiscard]] bool is_local() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tunewright
