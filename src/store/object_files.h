#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/codec.h"
#include "os/files.h"

namespace tunewright {

// Large opaque values as files named by their digests. The folder is made when it is first needed.
class StoredObjects final : public ObjectFolder {
 public:
  explicit StoredObjects(std::filesystem::path folder) : path_(std::move(folder)) {}

  void keep(const Opaque& object) override;

 private:
  std::filesystem::path path_;
  std::optional<files::Folder> folder_;
};

// The serialised form, wherever it is. Throws StorageError if its file is gone.
std::string payload_of(const Opaque& object);

}  // namespace tunewright
