#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace tunewright {

// A bucket, or any other file system, below one root. It only moves bytes: it orders nothing,
// retries nothing, and a call that fails may have been carried out in part. What a finished call
// did shows in later ones. Keys are relative, with '/'. Failures are StorageError. Thread-safe.
class ObjectStore {
 public:
  struct Transfer {
    std::filesystem::path file;
    std::string key;
  };
  struct Copy {
    std::string source;
    std::string target;
  };
  struct Object {
    std::string key;
    std::int64_t size = 0;
  };

  virtual ~ObjectStore() = default;

  // The root, for messages. It holds no credentials.
  [[nodiscard]] virtual std::string name() const = 0;
  // By which connect_through_python reaches it from another machine, with that machine's
  // credentials. Empty unless it is a bucket.
  [[nodiscard]] virtual std::string address() { return {}; }
  virtual void upload(std::span<const Transfer> transfers) = 0;
  // The files' folders exist.
  virtual void download(std::span<const Transfer> transfers) = 0;
  // Within the store, where that can do it without this machine.
  virtual void copy(std::span<const Copy> copies) = 0;
  // The objects at any depth below a folder, which is empty for the root. None if it is missing.
  [[nodiscard]] virtual std::vector<Object> list(const std::string& folder) = 0;
  // For both removals, a missing object is not an error.
  virtual void remove(const std::string& key) = 0;
  virtual void remove_folder(const std::string& folder) = 0;
  // Makes running and later calls fail soon.
  virtual void cancel() = 0;
};

}  // namespace tunewright
