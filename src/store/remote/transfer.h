#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/remote/object_store.h"

// Files and folders to and from an object store. Failures are StorageError.
namespace tunewright::remote {

using Path = std::filesystem::path;

// How long an operation is retried while the user waits for it.
inline constexpr double kPatienceSeconds = 60;

// The pause after so many failures in a row.
double backoff_s(int failures);
// Calls the action until it throws no StorageError, or `patience_s` has passed.
void with_retries(double patience_s, const std::function<void()>& action);

// A new folder, removed with this object.
class TemporaryFolder {
 public:
  // `parent` is the system's folder for temporary files if empty.
  explicit TemporaryFolder(const Path& parent = {});
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
};

std::string key_in(std::string_view folder, std::string_view name);
void put(ObjectStore& store, const std::string& key, std::string_view bytes);
std::string get(ObjectStore& store, const std::string& key);

// Uploads in batches. If it throws, `transfers` holds what is still to do.
void upload(ObjectStore& store, std::vector<ObjectStore::Transfer>& transfers);
// The transfers that put a whole directory below `folder`, empty directories included. Links are
// followed.
std::vector<ObjectStore::Transfer> plan_upload(const Path& directory, const std::string& folder);
// Downloads objects below `folder` to the same places below `directory`, and checks their sizes.
void download(ObjectStore& store, std::span<const ObjectStore::Object> objects,
              const std::string& folder, const Path& directory);
// Moves all that `source` holds into `target`, replacing files of the same name.
void merge_into(const Path& source, const Path& target);

// A checkpoint as the store's whole content, outside any experiment. Both retry. An upload is
// marked as unfinished until its last file has arrived, and a download refuses one that is; a
// download that fails leaves `directory` as it was.
void upload_checkpoint(ObjectStore& store, const Path& directory, bool empties_first,
                       double patience_s = kPatienceSeconds);
// False if the store holds nothing.
bool download_checkpoint(ObjectStore& store, const Path& directory,
                         double patience_s = kPatienceSeconds);

}  // namespace tunewright::remote
