#include "store/object_files.h"

#include <fmt/core.h>

#include <cerrno>

#include "tunewright/error.h"

namespace tunewright {

void StoredObjects::keep(const Opaque& object) {
  if (!files::is_plain_name(object.digest)) {
    throw StorageError(fmt::format("cannot keep an object in {}: '{}' is not a digest",
                                   path_.native(), object.digest));
  }
  if (!folder_) {
    files::make_directories(path_);
    folder_.emplace(path_);
  }
  if (folder_->contains(object.digest)) {
    return;
  }
  // Synced, because an existing object file is never written again.
  if (object.payload.empty()) {
    folder_->replace(object.digest, payload_of(object), files::Sync::kYes);
  } else {
    folder_->replace(object.digest, object.payload, files::Sync::kYes);
  }
}

std::string payload_of(const Opaque& object) {
  if (!object.payload.empty() || object.file.empty()) {
    return object.payload;
  }
  std::optional<std::string> payload = files::read(object.file);
  if (!payload) {
    files::fail("read", object.file, ENOENT);
  }
  return *std::move(payload);
}

}  // namespace tunewright
