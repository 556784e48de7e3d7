#include "store/object_files.h"

#include <fmt/format.h>

#include <cerrno>

#include "base/checksum.h"
#include "store/damage.h"

namespace tunewright {

void StoredObjects::keep(const Opaque& object) {
  if (!files::is_plain_name(object.digest)) {
    throw StorageError(fmt::format("cannot keep an object in {}: '{}' is not a digest",
                                   path_.native(), object.digest));
  }
  if (!folder_) {
    std::filesystem::path present = path_;
    if (parent_ != nullptr) {
      const std::optional<std::filesystem::path> parent = parent_->present_path();
      if (!parent) {
        files::fail("create", path_, ENOENT);
      }
      present = *parent / path_.filename();
    }
    files::make_directories(present);
    folder_.emplace(present);
  }
  // An object whose own file is missing cannot be copied from anywhere, and stays missing.
  if (folder_->contains(object.digest) ||
      (object.payload.empty() && path_ / object.digest == object.file)) {
    return;
  }
  // Synced, because an existing object file is never written again.
  if (object.payload.empty()) {
    folder_->replace(object.digest, payload_of(object), files::Sync::kYes);
  } else {
    folder_->replace(object.digest, object.payload, files::Sync::kYes);
  }
}

bool is_intact_object(const std::filesystem::path& file) {
  const std::string name = file.filename();
  return name.size() != digest_of({}).size() || digest_of_file(file).value_or(name) == name;
}

void verify_object(const std::filesystem::path& file) {
  if (!is_intact_object(file)) {
    throw DamageError(file, "is damaged: its content does not match its digest");
  }
}

std::string payload_of(const Opaque& object) {
  if (!object.payload.empty() || object.file.empty()) {
    return object.payload;
  }
  verify_object(object.file);
  std::optional<std::string> payload = files::read(object.file);
  if (!payload) {
    files::fail("read", object.file, ENOENT);
  }
  return *std::move(payload);
}

}  // namespace tunewright
