#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "os/environment.h"
#include "store/remote/object_store.h"
#include "tunewright/value.h"

namespace tunewright {

// An object store whose bytes are moved by the class Files of tunewright._storage.files.
class PythonStore : public ObjectStore {
 public:
  [[nodiscard]] std::string address() final;
  void copy(std::span<const Copy> copies) final;
  void upload(std::span<const Transfer> transfers) final;
  void download(std::span<const Transfer> transfers) final;
  [[nodiscard]] std::vector<Object> list(const std::string& folder) final;
  void remove(const std::string& key) final;
  void remove_folder(const std::string& folder) final;

 protected:
  virtual Value call(const char* method, Value argument) = 0;
};

// Whether the text names a place by URI, other than by file://.
bool is_remote(std::string_view place);

// For programs without an interpreter: runs that class in child processes of `python`, which is
// looked up on PATH. Throws StorageError if Python, the package, the credentials or the bucket are
// missing. The URI is not shown to other processes.
std::shared_ptr<ObjectStore> connect_through_python(
    std::string python, std::string uri,
    const std::map<std::string, std::string>& environment = own_environment());

}  // namespace tunewright
