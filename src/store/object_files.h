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
  // With `parent`, which must outlive this, a new folder is made wherever that one is by then.
  explicit StoredObjects(std::filesystem::path folder, const files::Folder* parent = nullptr)
      : path_(std::move(folder)), parent_(parent) {}

  void keep(const Opaque& object) override;

 private:
  std::filesystem::path path_;
  const files::Folder* parent_;
  std::optional<files::Folder> folder_;
};

// Whether a file in the object folder has the content that its name promises. One that cannot be
// opened, or is not named by a digest, counts as intact.
bool is_intact_object(const std::filesystem::path& file);
// Throws DamageError unless it is.
void verify_object(const std::filesystem::path& file);

// The serialised form, wherever it is. Throws StorageError if its file is gone or damaged.
std::string payload_of(const Opaque& object);

}  // namespace tunewright
