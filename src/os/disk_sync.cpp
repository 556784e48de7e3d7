#include "os/disk_sync.h"

#include <cerrno>
#include <string>
#include <vector>

#include "os/layer.h"
#include "os/open_file.h"
#include "os/system_error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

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

void sync_tree(const fs::path& path, const IsCancelled& is_cancelled) {
  std::vector<fs::path> paths = files_and_folders_in(path);
  if (!is_cancelled() && layer::try_sync_file_system(path, std::ssize(paths))) {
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
