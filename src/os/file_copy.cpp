#include "os/file_copy.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <string>

#include "os/disk_sync.h"
#include "os/open_file.h"

namespace tunewright {
namespace {

// For smaller files, allocating ahead and starting the writes early cost more than they save.
constexpr std::int64_t kLargeFileBytes = std::int64_t{1} << 20;

// This spares ext4 the accounting for each page, which is a quarter of a copy's time. Elsewhere it
// would be wasted on a clone, or turn compression off. A full disk shows in the writes that follow.
void preallocate_on_ext4(const Descriptor& file, std::int64_t size) {
  struct statfs info{};
  if (fstatfs(file.get(), &info) == 0 && info.f_type == EXT4_SUPER_MAGIC) {
    fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, size);
  }
}

// Copies from one file's position to another's by the cheapest call that works for the two.
class ChunkCopier {
 public:
  ChunkCopier(const Descriptor& input, const Descriptor& output) : input_(input), output_(output) {}

  // How many bytes it copied: 0 at the end of the input, and -1, with errno set, on failure.
  // The first two calls fail in many ways where they are not supported, some file systems even
  // giving 0, so only the last has the final word.
  std::int64_t copy(std::int64_t offset, std::int64_t size) {
    const auto length = static_cast<std::size_t>(size);
    if (tries_range_) {
      // This clones on XFS, Btrfs and ZFS, and has the server copy on NFS and SMB.
      const ssize_t count =
          copy_file_range(input_.get(), nullptr, output_.get(), nullptr, length, 0);
      if (count > 0) {
        return count;
      }
      tries_range_ = false;
    }
    if (tries_sendfile_) {
      if (const ssize_t count = sendfile(output_.get(), input_.get(), nullptr, length); count > 0) {
        return count;
      }
      tries_sendfile_ = false;
    }
    const std::optional<std::string> bytes = read_at(input_, offset, size);
    return bytes && write_all(output_, *bytes) ? std::ssize(*bytes) : -1;
  }

 private:
  const Descriptor& input_;
  const Descriptor& output_;
  bool tries_range_ = true;
  bool tries_sendfile_ = true;
};

void throw_on_error(int error, const std::filesystem::path& path) {
  if (error != 0) {
    throw std::filesystem::filesystem_error("copy", path, {error, std::generic_category()});
  }
}

}  // namespace

bool clone_or_copy_file(const std::filesystem::path& source, const std::filesystem::path& target,
                        const IsCancelled& is_cancelled) {
  const Descriptor input = open_to_read(source);
  const std::optional<FileStatus> status = status_of(input);
  if (!status) {
    throw_on_error(errno == ENOENT ? 0 : errno, source);
    return false;
  }
  const Descriptor output = open_to_write(target, WriteMode::kTruncate, status->permissions);
  throw_on_error(output ? 0 : errno, target);

  const bool is_large = status->size >= kLargeFileBytes;
  if (is_large) {
    preallocate_on_ext4(output, status->size);
  }
  ChunkCopier copier(input, output);
  for (std::int64_t offset = 0; offset < status->size && (offset == 0 || !is_cancelled());) {
    const std::int64_t count =
        copier.copy(offset, std::min(status->size - offset, kWritebackChunkBytes));
    throw_on_error(count < 0 ? errno : 0, target);
    offset = count == 0 ? status->size : offset + count;
    throw_on_error(is_large ? write_behind(output, offset) : 0, target);
  }
  return true;
}

}  // namespace tunewright
