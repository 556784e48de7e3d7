#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>

#include "os/disk_sync.h"
#include "os/file_system.h"
#include "os/layer.h"
#include "os/linux/procfs.h"
#include "os/memory_file.h"
#include "os/open_file.h"

namespace tunewright {
namespace {

constexpr std::int64_t kMaxBytesInFlight = 16 * kWritebackChunkBytes;
// Up to so many files and folders are always synced one by one.
constexpr std::int64_t kFewPaths = 16;
// A disk writes about so many bytes in the time that one more fsync takes.
constexpr std::int64_t kBytesPerSync = std::int64_t{256} << 10;
// On these, syncfs is as good as an fsync of each file. On FUSE, for one, it does nothing.
constexpr std::array<std::string_view, 6> kSyncfsFileSystems = {"ext4", "xfs",     "btrfs",
                                                                "f2fs", "overlay", "tmpfs"};

// What all processes have written to any file system, and no disk has got yet.
double dirty_bytes() { return 1024 * read_labelled_number("/proc/meminfo", "Dirty:").value_or(0); }

struct flock whole_file(short type) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  return range;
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

bool layer::try_sync_file_system(const std::string& folder, std::int64_t paths) {
  return paths > kFewPaths && dirty_bytes() <= static_cast<double>(paths * kBytesPerSync) &&
         std::ranges::count(kSyncfsFileSystems, file_system_of(folder).name) > 0 &&
         syncfs(open_to_read(folder).get()) == 0;
}

// This spares ext4 the accounting for each page, which is a quarter of a copy's time. Elsewhere it
// would be wasted on a clone, or turn compression off. A full disk shows in the writes that follow.
void layer::preallocate(const Descriptor& file, std::int64_t size) {
  if (file_system_of(path_of(file)).name == "ext4") {
    fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, size);
  }
}

// Both calls fail in many ways where they are not supported, some file systems even giving 0. The
// first clones on XFS, Btrfs and ZFS, and has the server copy on NFS and SMB.
std::int64_t layer::copy_in_kernel(const Descriptor& input, const Descriptor& output,
                                   std::int64_t size, int& tries) {
  const auto length = static_cast<std::size_t>(size);
  for (; tries < 2; ++tries) {
    const ssize_t count =
        tries == 0 ? copy_file_range(input.get(), nullptr, output.get(), nullptr, length, 0)
                   : sendfile(output.get(), input.get(), nullptr, length);
    if (count > 0) {
      return count;
    }
  }
  return 0;
}

LockFile::State layer::try_lock(int descriptor) {
  using enum LockFile::State;
  auto range = whole_file(F_WRLCK);
  if (fcntl(descriptor, F_OFD_SETLK, &range) == 0) {
    return kFree;
  }
  return errno == EAGAIN || errno == EACCES ? kTaken : kUnsupported;
}

LockFile::State layer::probe_lock(int descriptor) {
  using enum LockFile::State;
  auto range = whole_file(F_RDLCK);
  if (fcntl(descriptor, F_OFD_GETLK, &range) != 0) {
    return kUnsupported;
  }
  return range.l_type == F_UNLCK ? kFree : kTaken;
}

void layer::unlock(int descriptor) {
  auto range = whole_file(F_UNLCK);
  fcntl(descriptor, F_OFD_SETLK, &range);
}

}  // namespace tunewright
