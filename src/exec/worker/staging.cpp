#include "exec/worker/staging.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "exec/executor.h"
#include "os/descriptor.h"
#include "os/open_file.h"
#include "os/system_error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kChunkBytes = 262144;

[[noreturn]] void fail(const fs::path& path) {
  throw fs::filesystem_error("", path, {errno, std::generic_category()});
}

// Unlike fs::copy_file, it keeps the cause of a failed write.
void copy_contents(const fs::path& source, const fs::path& target) {
  const Descriptor input = open_to_read(source);
  const std::optional<FileStatus> status = status_of(input);
  if (!status) {
    fail(source);
  }
  const Descriptor output = open_to_write(target, WriteMode::kTruncate, status->permissions);
  if (!output) {
    fail(target);
  }
  // A file that grows meanwhile, such as a log, is copied up to its size at the start.
  for (std::int64_t offset = 0; offset < status->size;) {
    const std::optional<std::string> chunk =
        read_at(input, offset, std::min(status->size - offset, kChunkBytes));
    if (!chunk) {
      fail(source);
    }
    if (!write_all(output, *chunk)) {
      fail(target);
    }
    offset = chunk->empty() ? status->size : offset + std::ssize(*chunk);
  }
}

// A trial that saves its whole working directory must not save its earlier checkpoints again.
bool is_checkpoint_folder(const std::string& name) {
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
      if (!is_trial_directory || !is_checkpoint_folder(name.string())) {
        fs::create_directory(target / name);
        copy_directory(entry.path(), target / name, trial);
      }
    } else if (entry.is_symlink()) {
      fs::copy_symlink(entry.path(), target / name);
    }
  }
}

void sync_one(const fs::path& path) {
  if (const Descriptor file = open_to_read(path); file && !sync_to_disk(file)) {
    fail(path);
  }
}

}  // namespace

std::string staging_path(const std::string& trial_directory, std::int64_t attempt,
                         std::int64_t index) {
  return fmt::format("{}/{}{}-{}", trial_directory, kStagingPrefix, attempt, index);
}

std::string make_draft_path(const std::string& folder) {
  std::random_device random;
  return fmt::format("{}/.tunewright-draft-{:08x}{:08x}", folder, random(), random());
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
