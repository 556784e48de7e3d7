#include "store/remote/outbox.h"

#include "os/files.h"

namespace tunewright::remote {

namespace fs = std::filesystem;

Outbox::Outbox(const Path& experiment, Path folder)
    : experiment_(experiment),
      folder_(std::move(folder)),
      local_(local_checkpoint_storage(experiment)) {
  drop("");
}

void Outbox::publish(const std::string& staged, const std::string& path) {
  reserve(path);
  local_->publish(staged, path);
  add(path);
}

void Outbox::remove(const std::string& path) {
  local_->remove(path);
  if (std::error_code ignored; fs::exists(copy_of(path), ignored)) {
    const std::scoped_lock lock(mutex_);
    removed_.push_back(path);
  }
}

void Outbox::add(const std::string& path) {
  reserve(path);
  drop(path);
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

void Outbox::drop(const std::string& path) const {
  std::error_code ignored;
  fs::remove_all(copy_of(path), ignored);
}

void Outbox::drop_removed() {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> removed = std::exchange(removed_, {});
  lock.unlock();
  for (const std::string& path : removed) {
    drop(path);
  }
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
