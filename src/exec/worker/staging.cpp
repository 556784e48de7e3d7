#include "exec/worker/staging.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "exec/executor.h"
#include "os/file_copy.h"
#include "os/system_error.h"
#include "os/trash.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCheckpointPrefix = "checkpoint_";

// A trial that saves its whole working directory must not save its earlier checkpoints again.
bool is_checkpoint_folder(const std::string& name) {
  constexpr std::size_t kDigits = 6;
  return name.starts_with(kStagingPrefix) ||
         (is_checkpoint_name(name) && name.size() == kCheckpointPrefix.size() + kDigits &&
          name.rfind('_') < kCheckpointPrefix.size());
}

// False for a folder that is left out.
bool copy_entry(const TreeEntry& entry, const fs::path& staging, const IsCancelled& is_cancelled) {
  const fs::path target = staging / entry.relative;
  if (entry.kind == TreeEntry::Kind::kFile) {
    // A temporary file may have been removed since it was listed.
    clone_or_copy_file(entry.path, target, is_cancelled);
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

// What a link leads to could change or vanish later, and so could a file that has a second name.
bool is_self_contained(const fs::path& folder) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    if (entry->is_symlink(error) ||
        !(entry->is_directory(error) ||
          (entry->is_regular_file(error) && entry->hard_link_count(error) == 1))) {
      return false;
    }
  }
  return !error;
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

bool is_checkpoint_name(const std::string& name) {
  return name.starts_with(kCheckpointPrefix) && name.size() > kCheckpointPrefix.size() &&
         name.find_first_not_of("0123456789_", kCheckpointPrefix.size()) == std::string::npos;
}

void make_empty_directory(const std::string& path) {
  remove_tree(path);
  std::error_code error;
  fs::create_directories(path, error);
  if (error) {
    throw_write_error("create " + path, error.value());
  }
}

void copy_to_staging(const std::string& source, const std::string& staging,
                     const IsCancelled& is_cancelled) {
  const fs::path trial = fs::path(staging).parent_path();
  const auto copy = [&](const TreeEntry& entry) {
    return !is_cancelled() && copy_entry(entry, staging, is_cancelled);
  };
  try {
    if (!fs::is_regular_file(source) ||
        !clone_or_copy_file(source, staging / fs::path(source).filename(), is_cancelled)) {
      walk_tree(source, copy, staging);
    }
  } catch (const fs::filesystem_error& error) {
    remove_tree(staging);
    throw_write_error(fmt::format("copy the checkpoint {} to {} (at {})", source, trial.string(),
                                  error.path1().filename().string()),
                      error.code().value());
  }
}

bool rename_to_staging(const std::string& source, const std::string& staging) {
  std::error_code error;
  const fs::perms source_permissions = fs::status(source, error).permissions();
  const fs::perms usual_permissions = fs::status(staging, error).permissions();
  if (!is_self_contained(source)) {
    return false;
  }
  fs::rename(source, staging, error);
  if (error) {
    return false;
  }
  // A temporary directory is its owner's alone, which a stored checkpoint should not be.
  fs::permissions(staging, usual_permissions, error);
  make_empty_directory(source);
  fs::permissions(source, source_permissions, error);
  return true;
}

void discard_unreported(const std::string& experiment, const std::string& staging) {
  std::ignore = move_to_trash(experiment, staging);
  std::error_code error;
  for (fs::directory_iterator entry(fs::path(staging).parent_path(), error), end; entry != end;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with(kCheckpointDraftPrefix)) {
      std::ignore = move_to_trash(experiment, entry->path());
    }
  }
}

}  // namespace tunewright
