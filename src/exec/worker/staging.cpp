#include "exec/worker/staging.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "exec/executor.h"
#include "os/descriptor.h"
#include "os/system_error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

constexpr off_t kChunkBytes = 262144;

[[noreturn]] void fail(const fs::path& path) {
  throw fs::filesystem_error("", path, {errno, std::generic_category()});
}

// Unlike fs::copy_file, it keeps the cause of a failed write.
void copy_contents(const fs::path& source, const fs::path& target) {
  const Descriptor input(open(source.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!input || fstat(input.get(), &status) != 0) {
    fail(source);
  }
  const Descriptor output(
      open(target.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, status.st_mode & 0777));
  if (!output) {
    fail(target);
  }
  // A file that grows meanwhile, such as a log, is copied as far as it had come.
  std::string chunk(static_cast<std::size_t>(std::min(status.st_size, kChunkBytes)), '\0');
  for (off_t rest = status.st_size; rest > 0;) {
    const ssize_t size = read(input.get(), chunk.data(), chunk.size());
    if (size < 0) {
      fail(source);
    }
    if (!write_all(output, {chunk.data(), static_cast<std::size_t>(size)})) {
      fail(target);
    }
    rest = size == 0 ? 0 : rest - size;
  }
}

// A trial that saves its whole working directory must not save its earlier checkpoints again.
bool is_engines_folder(const std::string& name) {
  constexpr std::string_view kPrefix = "checkpoint_";
  constexpr std::size_t kDigits = 6;
  return name.starts_with(kStagingPrefix) ||
         (name.starts_with(kPrefix) && name.size() == kPrefix.size() + kDigits &&
          name.find_first_not_of("0123456789", kPrefix.size()) == std::string::npos);
}

void copy_directory(const fs::path& source, const fs::path& target, const fs::path& trial) {
  const bool is_trial_directory = fs::equivalent(source, trial);
  for (const fs::directory_entry& entry : fs::directory_iterator(source)) {
    const fs::path name = entry.path().filename();
    if (entry.is_regular_file()) {
      copy_contents(entry.path(), target / name);
    } else if (entry.is_directory()) {
      if (!is_trial_directory || !is_engines_folder(name.string())) {
        fs::create_directory(target / name);
        copy_directory(entry.path(), target / name, trial);
      }
    } else if (entry.is_symlink()) {
      fs::copy_symlink(entry.path(), target / name);
    }
  }
}

void sync_one(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // Some file systems cannot sync a directory, and say EINVAL.
  if (file && fsync(file.get()) != 0 && errno != EINVAL) {
    fail(path);
  }
}

}  // namespace

std::string staging_path(const std::string& trial_directory, std::int64_t attempt,
                         std::int64_t index) {
  return fmt::format("{}/{}{}-{}", trial_directory, kStagingPrefix, attempt, index);
}

void make_empty_directory(const std::string& path) {
  remove_tree(path);
  std::error_code error;
  fs::create_directories(path, error);
  if (error) {
    throw_write_error("create " + path, error.value());
  }
}

void copy_to_staging(const std::string& source, const std::string& staging) {
  const fs::path trial = fs::path(staging).parent_path();
  try {
    copy_directory(source, staging, trial);
  } catch (const fs::filesystem_error& error) {
    remove_tree(staging);
    throw_write_error(fmt::format("copy the checkpoint {} to {} (at {})", source, trial.string(),
                                  error.path1().filename().string()),
                      error.code().value());
  }
}

void sync_tree(const std::string& path) {
  try {
    if (fs::is_directory(path)) {
      for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
        if (entry.is_regular_file() || entry.is_directory()) {
          sync_one(entry.path());
        }
      }
    }
    sync_one(path);
  } catch (const fs::filesystem_error& error) {
    throw_write_error("write " + error.path1().string(), error.code().value());
  }
}

void remove_tree(const std::string& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

}  // namespace tunewright
