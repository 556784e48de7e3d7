#include "os/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "os/layer.h"
#include "tunewright/error.h"

namespace tunewright::files {

void fail(std::string_view action, const std::filesystem::path& path, int error_number) {
  throw StorageError(fmt::format("cannot {} {}: {}", action, path.native(),
                                 std::generic_category().message(error_number)));
}

Folder::Folder(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(layer::open_folder(path_.c_str())) {
  if (!descriptor_) {
    fail("open", path_, errno);
  }
}

bool Folder::is_in_place() const {
  struct stat named{};
  struct stat held{};
  if (::stat(path_.c_str(), &named) != 0) {
    return errno != ENOENT && errno != ENOTDIR;
  }
  return ::fstat(descriptor_.get(), &held) != 0
             ? errno != ESTALE
             : named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

std::optional<std::filesystem::path> Folder::present_path() const {
  if (is_in_place()) {
    return path_;
  }
  std::error_code error;
  std::filesystem::path present =
      std::filesystem::canonical(layer::present_path_of(descriptor_.get()), error);
  return error ? std::nullopt : std::optional(std::move(present));
}

bool Folder::contains(const std::string& name) const {
  return ::faccessat(descriptor_.get(), name.c_str(), F_OK, 0) == 0;
}

void Folder::make_directory(const std::string& name) const {
  if (::mkdirat(descriptor_.get(), name.c_str(), 0777) != 0 && errno != EEXIST) {
    const int error = errno;
    fail("create", path_ / name, error);
  }
}

void Folder::remove(const std::string& name) const {
  if (::unlinkat(descriptor_.get(), name.c_str(), 0) != 0 && errno != ENOENT) {
    const int error = errno;
    fail("remove", path_ / name, error);
  }
}

void Folder::append(const std::string& name, std::string_view bytes) const {
  put(name, bytes, O_APPEND, Sync::kNo);
}

void Folder::write(const std::string& name, std::string_view bytes) const {
  put(name, bytes, O_TRUNC, Sync::kNo);
}

void Folder::replace(const std::string& name, std::string_view bytes, Sync sync,
                     const std::string& draft_name) const {
  const std::string draft = name.substr(0, name.rfind('/') + 1) + draft_name;
  const int folder = descriptor_.get();
  try {
    put(draft, bytes, O_TRUNC, sync);
    if (::renameat(folder, draft.c_str(), folder, name.c_str()) != 0) {
      const int error = errno;
      fail("replace", path_ / name, error);
    }
  } catch (const StorageError&) {
    ::unlinkat(folder, draft.c_str(), 0);
    throw;
  }
}

void Folder::put(const std::string& name, std::string_view bytes, int flags, Sync sync) const {
  Descriptor file(
      ::openat(descriptor_.get(), name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666));
  // A network file system may report a full disk only at close.
  const bool written = file && write_all(file, bytes) &&
                       (sync == Sync::kNo || ::fsync(file.get()) == 0) &&
                       (::close(file.release()) == 0 || errno == EINTR);
  if (!written) {
    const int error = errno;
    fail("write", path_ / name, error);
  }
}

void make_directories(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) {
    fail("create", path, error.value());
  }
}

std::filesystem::path make_unique_directory(const std::filesystem::path& parent,
                                            std::string_view prefix) {
  std::string name = parent / fmt::format("{}XXXXXX", prefix);
  if (::mkdtemp(name.data()) == nullptr) {
    fail("create a folder in", parent, errno);
  }
  return name;
}

void set_aside(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path aside;
  for (int number = 1; aside.empty() || fs::exists(fs::symlink_status(aside, error)); ++number) {
    aside = path.parent_path() / fmt::format("replaced-{}-{}", number, path.filename().native());
  }
  fs::rename(path, aside, error);
  if (error) {
    fail("set aside", path, error.value());
  }
}

void sync_directory(const std::filesystem::path& path) {
  const Descriptor directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some file systems cannot sync a directory.
  if (!directory || (::fsync(directory.get()) != 0 && errno != EINVAL && errno != ENOTSUP)) {
    fail("sync", path, errno);
  }
}

std::optional<std::string> read(const std::filesystem::path& path, std::size_t limit) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) {
    if (errno == ENOENT || errno == ENOTDIR || errno == ESTALE) {
      return std::nullopt;
    }
    fail("read", path, errno);
  }
  std::string bytes;
  std::array<char, 32768> block;
  while (bytes.size() < limit) {
    const ssize_t count =
        ::read(file.get(), block.data(), std::min(block.size(), limit - bytes.size()));
    if (count == 0) {
      break;
    }
    if (count > 0) {
      bytes.append(block.data(), static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      fail("read", path, errno);
    }
  }
  return bytes;
}

bool is_readable(const std::filesystem::path& path) { return ::access(path.c_str(), R_OK) == 0; }

void require_writable(const std::filesystem::path& path) {
  if (::access(path.c_str(), W_OK) != 0) {
    fail("write", path, errno);
  }
}

std::filesystem::path empty_file() { return "/dev/null"; }

bool is_plain_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

bool is_inner_path(std::string_view path) {
  for (auto slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    if (!is_plain_name(path.substr(0, slash))) {
      return false;
    }
    path.remove_prefix(slash + 1);
  }
  return is_plain_name(path);
}

}  // namespace tunewright::files
