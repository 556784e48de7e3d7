#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "os/descriptor.h"

namespace tunewright {

// For appending. It creates the file, and its folder too if need be.
Descriptor open_log(const std::string& path);

// Empty if the file cannot be read.
std::string read_small_file(const std::string& path);

// These three give an empty descriptor, with errno set, on failure. None waits for a FIFO's other
// end.
Descriptor open_to_read(const std::string& path);
enum class WriteMode : bool { kTruncate, kAppend };
// Creates a missing file with these permission bits.
Descriptor open_to_write(const std::string& path, WriteMode mode, int permissions);
// Opens `folder`/`name` to read, unless the folder or the file is a symbolic link.
Descriptor open_without_links(const std::string& folder, const char* name);

struct FileStatus {
  bool is_regular = false;
  std::int64_t size = 0;
  int permissions = 0;
  std::uint64_t inode = 0;
  std::int64_t modified_ns = 0;  // Unix time

  bool operator==(const FileStatus&) const = default;
};
// Nothing, with errno set, on failure. Links are followed.
std::optional<FileStatus> status_of(const std::string& path);
std::optional<FileStatus> status_of(const Descriptor& file);
// Makes a network file system ask its server. This opens and closes the file, which ends any POSIX
// lock that this process has on it.
std::optional<FileStatus> uncached_status_of(const std::string& path);

// Fewer bytes where the file ends earlier. Nothing, with errno set, on failure.
std::optional<std::string> read_at(const Descriptor& file, std::int64_t offset, std::int64_t size);
// Flushes a file or directory to the disk. False, with errno set, on failure.
[[nodiscard]] bool sync_to_disk(const Descriptor& file);

// Whether the file system that holds `path` lets this user write fewer bytes than this, or create
// no more files. False if it does not tell.
bool has_less_room_than(const std::string& path, std::int64_t bytes);

// Creates a directory in the temporary one, for this user alone. Throws Error.
std::string make_temporary_directory(std::string_view prefix);

}  // namespace tunewright
