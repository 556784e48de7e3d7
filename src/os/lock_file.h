#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace tunewright {

// A file that is open in order to be locked. The lock belongs to this object, so it also excludes
// another LockFile of the same process. It ends with the object or the process, and a forked child
// does not inherit it. Failures are StorageError.
class LockFile {
 public:
  enum class State : std::uint8_t { kFree, kTaken, kUnsupported };

  // Creates the file if it is missing.
  explicit LockFile(std::filesystem::path path);
  ~LockFile();
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;

  // Keeps no lock and writes nothing. A missing file is free.
  static State state_of(const std::filesystem::path& path);

  // Gives the state that it found: after kFree the lock is this object's.
  State try_lock();
  // Overwrites the start of the file.
  void write(std::string_view bytes, bool syncs);
  // Neither reports a failure.
  void clear() const;
  void touch() const;
  // Whether this is a forked child's copy of the object, whose file is closed already.
  [[nodiscard]] bool is_inherited() const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  long process_;
};

}  // namespace tunewright
