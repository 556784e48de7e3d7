#include "os/open_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "os/files.h"
#include "os/system_error.h"

namespace tunewright {
namespace {

constexpr int kReadFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;

FileStatus to_file_status(const struct stat& status) {
#ifdef __APPLE__
  const timespec modified = status.st_mtimespec;
#else
  const timespec modified = status.st_mtim;
#endif
  return {.is_regular = S_ISREG(status.st_mode),
          .size = status.st_size,
          .permissions = static_cast<int>(status.st_mode & 0777),
          .inode = status.st_ino,
          .modified_ns = (modified.tv_sec * 1'000'000'000) + modified.tv_nsec};
}

}  // namespace

Descriptor open_log(const std::string& path) {
  constexpr int kFlags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
  Descriptor file(open(path.c_str(), kFlags, 0666));
  if (!file && errno == ENOENT) {
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
    file = Descriptor(open(path.c_str(), kFlags, 0666));
  }
  if (!file) {
    const int code = errno;
    throw_write_error("write " + path, code);
  }
  return file;
}

std::string read_small_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> chunk;
  for (ssize_t size = 0;
       file && (size = pread(file.get(), chunk.data(), chunk.size(), std::ssize(text))) > 0;) {
    text.append(chunk.data(), static_cast<std::size_t>(size));
  }
  return text;
}

Descriptor open_to_read(const std::string& path) {
  return Descriptor(open(path.c_str(), kReadFlags));
}

Descriptor open_to_write(const std::string& path, WriteMode mode, int permissions) {
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK;
  return Descriptor(open(path.c_str(), flags | (mode == WriteMode::kAppend ? O_APPEND : O_TRUNC),
                         static_cast<mode_t>(permissions & 0777)));
}

Descriptor open_without_links(const std::string& folder, const char* name) {
  const Descriptor parent(open(folder.c_str(), kReadFlags | O_NOFOLLOW | O_DIRECTORY));
  return parent ? Descriptor(openat(parent.get(), name, kReadFlags | O_NOFOLLOW)) : Descriptor();
}

std::optional<FileStatus> status_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(to_file_status(status)) : std::nullopt;
}

std::optional<FileStatus> status_of(const Descriptor& file) {
  struct stat status{};
  return file && fstat(file.get(), &status) == 0 ? std::optional(to_file_status(status))
                                                 : std::nullopt;
}

std::optional<FileStatus> uncached_status_of(const std::string& path) {
  return status_of(open_to_read(path));
}

std::optional<std::string> read_at(const Descriptor& file, std::int64_t offset, std::int64_t size) {
  std::string bytes(static_cast<std::size_t>(std::max<std::int64_t>(size, 0)), '\0');
  const ssize_t count = pread(file.get(), bytes.data(), bytes.size(), offset);
  if (count < 0) {
    return std::nullopt;
  }
  bytes.resize(static_cast<std::size_t>(count));
  return bytes;
}

bool sync_to_disk(const Descriptor& file) {
  // Some file systems cannot sync a directory, and say EINVAL.
  return fsync(file.get()) == 0 || errno == EINVAL;
}

bool has_less_room_than(const std::string& path, std::int64_t bytes) {
  struct statvfs usage{};
  if (statvfs(path.c_str(), &usage) != 0 || usage.f_blocks == 0) {
    return false;
  }
  const bool may_use_reserve = geteuid() == 0;
  const std::uint64_t blocks = may_use_reserve ? usage.f_bfree : usage.f_bavail;
  return std::cmp_less(blocks * usage.f_frsize, bytes) || (usage.f_files > 0 && usage.f_ffree == 0);
}

std::string make_temporary_directory(std::string_view prefix) {
  return files::make_unique_directory(std::filesystem::temp_directory_path(), prefix);
}

}  // namespace tunewright
