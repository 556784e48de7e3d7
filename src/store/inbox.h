#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "model/request.h"
#include "store/remote/object_store.h"

namespace tunewright {

inline constexpr const char* kInboxFolder = ".tunewright/requests";
inline constexpr std::size_t kMaxRequestFileBytes = std::size_t{1} << 20;

// The requests that wait for one run: a file each, which anyone who may write in the experiment's
// directory can put there. The driver removes a file once its answer is stored.
class Inbox {
 public:
  struct Letter {
    Request request;
    std::string damage;  // why the file cannot be read; the request then has only its id
  };

  Inbox(const std::filesystem::path& experiment, std::uint64_t run_id);

  // Gives the request its id, sender and time. Throws InvalidArgument if it is too large.
  static void sign(Request& request);
  // Both throw StorageError. The first is atomic and synced.
  void post(const Request& request) const;
  void post_to(ObjectStore& store, const Request& request) const;

  // Creates the folder. A network file system notices a change in a folder at once, but may take a
  // minute to notice a new one.
  void open() const;
  // Oldest first. It never throws.
  [[nodiscard]] std::vector<Letter> letters() const;
  void remove(const std::string& id) const;

 private:
  std::filesystem::path folder_;
  std::string prefix_;
};

}  // namespace tunewright
