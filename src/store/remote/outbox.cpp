#include "store/remote/outbox.h"

#include "os/file_tree.h"
#include "os/files.h"
#include "os/trash.h"

namespace tunewright::remote {

namespace fs = std::filesystem;

Outbox::Outbox(const Path& experiment, Path folder)
    : experiment_(experiment),
      folder_(std::move(folder)),
      local_(local_checkpoint_storage(experiment)) {
  clear();
}

void Outbox::publish(const std::string& staged, const std::string& path) {
  reserve(path);
  local_->publish(staged, path);
  add(path);
}

void Outbox::remove(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  std::error_code error;
  if (const auto kept = stubs_.find(path); kept != stubs_.end()) {
    removed_incoming_.push_back(kept->second.incoming);
    removed_.push_back(path);
  } else if (!reserved_.contains(path)) {  // it was staged, and then refused
    if (const std::optional<CheckpointStub> stub = CheckpointStub::read(experiment_ / path)) {
      removed_incoming_.push_back(stub->incoming);
    }
  } else if (unlinked_.erase(path) > 0) {
    // A resume cannot take the checkpoint back from here, as it can from the trash.
    if (const std::error_code failure = sync_commits(experiment_)) {
      files::fail("sync the store in", experiment_, failure.value());
    }
    fs::create_directories(held_at(path).parent_path(), error);
    fs::rename(experiment_ / path, held_at(path), error);
    removed_.push_back(path);
  } else if (fs::exists(copy_of(path), error)) {
    removed_.push_back(path);
  }
  local_->remove(path);
}

void Outbox::add(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  reserved_.insert(path);
  if (std::optional<CheckpointStub> stub = CheckpointStub::read(experiment_ / path)) {
    stubs_[path] = *std::move(stub);
  } else {
    unlinked_.insert(path);
  }
}

std::optional<CheckpointStub> Outbox::stub_of(const std::string& path) const {
  const std::scoped_lock lock(mutex_);
  const auto found = stubs_.find(path);
  return found == stubs_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Path> Outbox::pin(const std::string& path) {
  std::error_code ignored;
  if (std::unique_lock lock(mutex_); unlinked_.contains(path)) {
    lock.unlock();
    try {
      link_files(path);
    } catch (const std::exception&) {
      remove_tree(copy_of(path));
      if (fs::exists(experiment_ / path, ignored)) {
        throw;
      }
    }
    lock.lock();
    unlinked_.erase(path);
  }
  // If the checkpoint was removed during the linking, the links are incomplete.
  for (const Path& copy : {held_at(path), copy_of(path)}) {
    if (fs::exists(copy, ignored)) {
      return copy;
    }
  }
  return std::nullopt;
}

void Outbox::link_files(const std::string& path) const {
  const Path source = experiment_ / path;
  for (const auto& [file, key] : plan_upload(source, path)) {
    const Path copy = copy_of(key);
    files::make_directories(copy.parent_path());
    std::error_code error;
    if (!fs::is_regular_file(file, error)) {
      continue;  // the marker of an empty folder
    }
    fs::create_hard_link(fs::canonical(file, error), copy, error);
    if (error) {
      fs::copy_file(file, copy, error);
    }
    if (error) {
      files::fail("keep for uploading", file, error.value());
    }
  }
}

void Outbox::drop(const std::string& path) {
  remove_tree(copy_of(path));
  remove_tree(held_at(path));
  const std::scoped_lock lock(mutex_);
  stubs_.erase(path);
}

void Outbox::clear() const { remove_tree(folder_); }

std::vector<std::string> Outbox::drop_removed() {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> removed = std::exchange(removed_, {});
  std::vector<std::string> incoming = std::exchange(removed_incoming_, {});
  lock.unlock();
  for (const std::string& path : removed) {
    drop(path);
  }
  return incoming;
}

void Outbox::reserve(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  reserved_.insert(path);
}

bool Outbox::is_reserved(const std::string& path) const {
  const std::scoped_lock lock(mutex_);
  return reserved_.contains(path);
}

}  // namespace tunewright::remote
