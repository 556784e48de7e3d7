#include "os/file_copy.h"

#include <algorithm>
#include <cerrno>
#include <optional>
#include <string>

#include "os/disk_sync.h"
#include "os/layer.h"
#include "os/open_file.h"

namespace tunewright {
namespace {

// For smaller files, allocating ahead and starting the writes early cost more than they save.
constexpr std::int64_t kLargeFileBytes = std::int64_t{1} << 20;

// How many bytes it copied: 0 at the end of the input, and -1, with errno set, on failure.
std::int64_t copy_chunk(const Descriptor& input, const Descriptor& output, std::int64_t offset,
                        std::int64_t size, int& kernel_tries) {
  if (const std::int64_t count = layer::copy_in_kernel(input, output, size, kernel_tries);
      count > 0) {
    return count;
  }
  const std::optional<std::string> bytes = read_at(input, offset, size);
  return bytes && write_all(output, *bytes) ? std::ssize(*bytes) : -1;
}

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
    layer::preallocate(output, status->size);
  }
  int kernel_tries = 0;
  for (std::int64_t offset = 0; offset < status->size && (offset == 0 || !is_cancelled());) {
    const std::int64_t count = copy_chunk(
        input, output, offset, std::min(status->size - offset, kWritebackChunkBytes), kernel_tries);
    throw_on_error(count < 0 ? errno : 0, target);
    offset = count == 0 ? status->size : offset + count;
    throw_on_error(is_large ? write_behind(output, offset) : 0, target);
  }
  return true;
}

}  // namespace tunewright
