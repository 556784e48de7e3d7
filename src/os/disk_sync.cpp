#include "os/disk_sync.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <vector>

#include "os/open_file.h"
#include "os/system_error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kMaxBytesInFlight = 16 * kWritebackChunkBytes;
// Up to so many files and folders are always synced one by one.
constexpr std::int64_t kFewPaths = 16;
// A disk writes about so many bytes in the time that one more fsync takes.
constexpr std::int64_t kBytesPerSync = std::int64_t{256} << 10;
// On these, syncfs is as good as an fsync of each file. On FUSE, for one, it does nothing.
constexpr std::array<std::uint32_t, 6> kSyncfsFileSystems = {
    EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC,
    F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC};

// What all processes have written to any file system, and no disk has got yet.
std::int64_t dirty_bytes() {
  constexpr std::string_view kLabel = "\nDirty:";
  const std::string text = read_small_file("/proc/meminfo");
  const std::size_t line = text.find(kLabel);
  return line == std::string::npos ? 0
                                   : std::strtoll(&text[line + kLabel.size()], nullptr, 10) * 1024;
}

// One syncfs replaces the fsyncs of many paths, unless it would wait longer for others' data.
bool try_sync_file_system(const fs::path& folder, std::int64_t paths) {
  if (paths <= kFewPaths || dirty_bytes() > paths * kBytesPerSync) {
    return false;
  }
  const Descriptor opened = open_to_read(folder);
  struct statfs info{};
  return fstatfs(opened.get(), &info) == 0 &&
         std::ranges::count(kSyncfsFileSystems, static_cast<std::uint32_t>(info.f_type)) > 0 &&
         syncfs(opened.get()) == 0;
}

std::vector<fs::path> files_and_folders_in(const fs::path& folder) {
  std::vector<fs::path> paths;
  try {
    if (fs::is_directory(folder)) {
      for (const fs::directory_entry& entry : fs::recursive_directory_iterator(
               folder, fs::directory_options::skip_permission_denied)) {
        if (std::error_code ignored;
            entry.is_regular_file(ignored) || entry.is_directory(ignored)) {
          paths.push_back(entry.path());
        }
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw_write_error("write " + folder.string(), error.code().value());
  }
  return paths;
}

void start_writing(const fs::path& path, const IsCancelled& is_cancelled) {
  const Descriptor file = open_to_read(path);
  const FileStatus status = status_of(file).value_or(FileStatus());
  for (std::int64_t done = 0; status.is_regular && done < status.size && !is_cancelled();) {
    done += kWritebackChunkBytes;
    if (const int error = write_behind(file, done); error != 0) {
      throw_write_error("write " + path.string(), error);
    }
  }
}

void sync_path(const fs::path& path) {
  if (const Descriptor file = open_to_read(path); file && !sync_to_disk(file)) {
    const int error = errno;
    throw_write_error("write " + path.string(), error);
  }
}

}  // namespace

int write_behind(const Descriptor& file, std::int64_t size) {
  const std::int64_t settled = size - kMaxBytesInFlight;
  const bool has_failed =
      sync_file_range(file.get(), 0, size, SYNC_FILE_RANGE_WRITE) != 0 ||
      (settled > 0 && sync_file_range(file.get(), 0, settled, SYNC_FILE_RANGE_WAIT_AFTER) != 0);
  // The kernel reports a failed write only once, so it cannot be left to the later sync.
  const bool is_unsupported =
      errno == ENOSYS || errno == EINVAL || errno == ESPIPE || errno == EPERM || errno == ENOTSUP;
  return has_failed && !is_unsupported ? errno : 0;
}

void sync_tree(const fs::path& path, const IsCancelled& is_cancelled) {
  std::vector<fs::path> paths = files_and_folders_in(path);
  if (!is_cancelled() && try_sync_file_system(path, std::ssize(paths))) {
    paths.clear();
  }
  paths.push_back(path);
  // With all writes under way first, one commit of the file system's journal covers all files.
  for (auto each = paths.begin(); each != paths.end() && !is_cancelled(); ++each) {
    start_writing(*each, is_cancelled);
  }
  for (auto each = paths.begin(); each != paths.end() && !is_cancelled(); ++each) {
    sync_path(*each);
  }
}

}  // namespace tunewright
