#include "store/remote/transfer.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <set>
#include <thread>

#include "os/file_tree.h"
#include "os/files.h"
#include "tunewright/error.h"

namespace tunewright::remote {
namespace {

namespace fs = std::filesystem;
using Transfer = ObjectStore::Transfer;
using Object = ObjectStore::Object;

// Object stores have no empty folders, so an empty folder is stored with this file in it.
constexpr std::string_view kEmptyMark = ".tunewright-empty";
constexpr std::string_view kUnfinishedMark = ".tunewright-unfinished";
// A failure repeats at most one batch.
constexpr std::size_t kBatchFiles = 64;
constexpr std::uintmax_t kBatchBytes = std::uintmax_t{64} << 20;

// Object stores have no links either, so those that cannot be followed are left out.
void add_files(const Path& directory, const std::string& folder, std::vector<Transfer>& transfers) {
  std::set<Path> empty_folders{Path()};
  walk_tree(directory, [&](const TreeEntry& entry) {
    if (entry.kind == TreeEntry::Kind::kLink) {
      return false;
    }
    empty_folders.erase(entry.relative.parent_path());
    if (entry.kind == TreeEntry::Kind::kFolder) {
      empty_folders.insert(entry.relative);
    } else {
      transfers.push_back({entry.path, key_in(folder, entry.relative.native())});
    }
    return true;
  });
  for (const Path& empty : empty_folders) {
    transfers.push_back({files::empty_file(), key_in(folder, (empty / kEmptyMark).native())});
  }
}

void move_entries(const Path& source, const Path& target) {
  if (!fs::is_directory(source) || !fs::exists(target)) {
    fs::rename(source, target);
    return;
  }
  for (const Path& entry : std::vector<Path>(fs::directory_iterator(source), {})) {
    move_entries(entry, target / entry.filename());
  }
}

}  // namespace

double backoff_s(int failures) { return std::min(std::ldexp(0.05, std::min(failures, 10)), 5.0); }

void with_retries(double patience_s, const std::function<void()>& action) {
  using Seconds = std::chrono::duration<double>;
  const auto start = std::chrono::steady_clock::now();
  for (int failures = 0;; ++failures) {
    try {
      action();
      return;
    } catch (const StorageError&) {
      if (std::chrono::steady_clock::now() - start >= Seconds(patience_s)) {
        throw;
      }
    }
    std::this_thread::sleep_for(Seconds(backoff_s(failures)));
  }
}

TemporaryFolder::TemporaryFolder(const Path& parent)
    : path_(files::make_unique_directory(parent.empty() ? fs::temp_directory_path() : parent,
                                         ".tunewright-")) {}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string key_in(std::string_view folder, std::string_view name) {
  return folder.empty() ? std::string(name) : fmt::format("{}/{}", folder, name);
}

void put(ObjectStore& store, const std::string& key, std::string_view bytes) {
  const TemporaryFolder folder;
  files::Folder(folder.path()).write("object", bytes);
  store.upload({{{folder.path() / "object", key}}});
}

std::string get(ObjectStore& store, const std::string& key) {
  const TemporaryFolder folder;
  store.download({{{folder.path() / "object", key}}});
  return files::read(folder.path() / "object").value_or("");
}

void upload(ObjectStore& store, std::vector<Transfer>& transfers) {
  while (!transfers.empty()) {
    std::size_t count = 0;
    for (std::uintmax_t bytes = 0;
         count < std::min(transfers.size(), kBatchFiles) && bytes < kBatchBytes; ++count) {
      std::error_code error;
      const std::uintmax_t size =
          fs::file_size(transfers.rbegin()[std::ptrdiff_t(count)].file, error);
      bytes += error ? 0 : size;
    }
    store.upload(std::span(transfers).last(count));
    transfers.resize(transfers.size() - count);
  }
}

std::vector<Transfer> plan_upload(const Path& directory, const std::string& folder) {
  std::vector<Transfer> transfers;
  try {
    add_files(directory, folder, transfers);
  } catch (const fs::filesystem_error& error) {
    files::fail("read", error.path1(), error.code().value());
  }
  return transfers;
}

void download(ObjectStore& store, std::span<const Object> objects, const std::string& folder,
              const Path& directory) {
  const std::string prefix = key_in(folder, "");
  std::vector<Transfer> transfers;
  std::vector<std::int64_t> sizes;
  for (const auto& [key, size] : objects) {
    if (!key.starts_with(prefix) || !files::is_inner_path(key)) {
      throw StorageError(fmt::format("{} lists '{}', which is not inside it", store.name(), key));
    }
    Path file = directory / key.substr(prefix.size());
    files::make_directories(file.parent_path());
    if (file.filename() != kEmptyMark) {
      transfers.push_back({std::move(file), key});
      sizes.push_back(size);
    }
  }
  store.download(transfers);
  for (std::size_t i = 0; i < transfers.size(); ++i) {
    std::error_code ignored;
    if (std::cmp_not_equal(fs::file_size(transfers[i].file, ignored), sizes[i])) {
      throw StorageError(fmt::format("{} in {} does not have its {} bytes", transfers[i].key,
                                     store.name(), sizes[i]));
    }
  }
}

void merge_into(const Path& source, const Path& target) {
  try {
    move_entries(source, target);
  } catch (const fs::filesystem_error& error) {
    files::fail("write", target, error.code().value());
  }
}

void upload_checkpoint(ObjectStore& store, const Path& directory, bool empties_first,
                       double patience_s) {
  const std::string mark(kUnfinishedMark);
  std::vector<Transfer> transfers = plan_upload(directory, "");
  // Not retried, so that missing permissions show at once.
  put(store, mark, "");
  with_retries(patience_s, [&] {
    for (const Object& old : empties_first ? store.list("") : std::vector<Object>()) {
      if (old.key != mark) {
        store.remove(old.key);
      }
    }
  });
  // The retry timeout starts again whenever a batch has arrived.
  while (!transfers.empty()) {
    with_retries(patience_s, [&, before = transfers.size()] {
      if (transfers.size() == before) {
        upload(store, transfers);
      }
    });
  }
  with_retries(patience_s, [&] { store.remove(mark); });
}

bool download_checkpoint(ObjectStore& store, const Path& directory, double patience_s) {
  const std::vector<Object> objects = store.list("");
  if (std::ranges::find(objects, kUnfinishedMark, &Object::key) != objects.end()) {
    throw StorageError(
        fmt::format("{} is not a whole checkpoint: its upload has not finished", store.name()));
  }
  if (objects.empty()) {
    return false;
  }
  // The draft lies inside the directory, which may be a mount point or have a read-only parent.
  const bool is_new = !fs::exists(directory);
  files::make_directories(directory);
  try {
    const TemporaryFolder draft(directory);
    with_retries(patience_s, [&] { download(store, objects, "", draft.path()); });
    merge_into(draft.path(), directory);
  } catch (...) {
    if (std::error_code ignored; is_new) {
      fs::remove(directory, ignored);
    }
    throw;
  }
  return true;
}

}  // namespace tunewright::remote
