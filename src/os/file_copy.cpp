#include "os/file_copy.h"

#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <future>
#include <optional>
#include <string>

#include "os/disk_sync.h"
#include "os/open_file.h"

namespace tunewright {
namespace {

// For smaller files, starting the writes early costs more than it saves.
constexpr std::int64_t kMinWriteBehindBytes = std::int64_t{1} << 20;
// How far the copy may run ahead of a writeback call that has not returned.
constexpr std::int64_t kMaxLeadBytes = 16 * kWritebackChunkBytes;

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

  ChunkCopier copier(input, output);
  // Another thread hands each chunk to the disk while this one copies the next.
  std::future<int> writeback;
  std::int64_t writeback_end = 0;
  const auto is_writeback_busy = [&] {
    return writeback.valid() &&
           writeback.wait_for(std::chrono::seconds(0)) == std::future_status::timeout;
  };
  const auto await_writeback = [&] {
    throw_on_error(writeback.valid() ? writeback.get() : 0, target);
  };
  for (std::int64_t offset = 0; offset < status->size && (offset == 0 || !is_cancelled());) {
    const std::int64_t count =
        copier.copy(offset, std::min(status->size - offset, kWritebackChunkBytes));
    throw_on_error(count < 0 ? errno : 0, target);
    offset = count == 0 ? status->size : offset + count;
    if (status->size >= kMinWriteBehindBytes &&
        (!is_writeback_busy() || offset - writeback_end >= kMaxLeadBytes)) {
      await_writeback();
      writeback_end = offset;
      writeback = std::async([&output, offset] { return write_behind(output, offset); });
    }
  }
  await_writeback();
  return true;
}

}  // namespace tunewright
