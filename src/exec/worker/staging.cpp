#include "exec/worker/staging.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "exec/executor.h"
#include "os/descriptor.h"
#include "os/file_tree.h"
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
  if (!status && errno == ENOENT) {
    return;  // a temporary file that has been removed since it was listed
  }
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

// False for a folder that is left out.
bool copy_entry(const TreeEntry& entry, const fs::path& staging) {
  const fs::path target = staging / entry.relative;
  if (entry.kind == TreeEntry::Kind::kFile) {
    copy_contents(entry.path, target);
  } else if (entry.kind == TreeEntry::Kind::kLink) {
    fs::copy_symlink(entry.path, target);
  } else if (is_checkpoint_folder(entry.path.filename()) &&
             fs::equivalent(entry.path.parent_path(), staging.parent_path())) {
    return false;
  } else {
    fs::create_directory(target);
  }
  return true;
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
    walk_tree(source, [&](const TreeEntry& entry) { return copy_entry(entry, staging); }, staging);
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
      for (const fs::directory_entry& entry :
           fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied)) {
        if (std::error_code ignored;
            entry.is_regular_file(ignored) || entry.is_directory(ignored)) {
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
