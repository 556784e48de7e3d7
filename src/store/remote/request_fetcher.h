#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "store/remote/object_store.h"

namespace tunewright::remote {

// Brings the requests that were posted to remote storage into the working copy's inbox. One is
// removed from the storage only once its answer is published, so a resume elsewhere still finds it.
class RequestFetcher {
 public:
  RequestFetcher(ObjectStore& store, std::filesystem::path directory)
      : store_(store), directory_(std::move(directory)) {}

  // Both throw StorageError.
  void fetch();
  void remove(const std::vector<std::string>& keys);
  // Those that the driver has taken out of the inbox. The next publication has their answers.
  [[nodiscard]] std::vector<std::string> answered() const;

 private:
  ObjectStore& store_;
  std::filesystem::path directory_;
  std::set<std::string> fetched_;
};

}  // namespace tunewright::remote
