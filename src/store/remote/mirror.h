#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "model/record.h"
#include "os/cancellation.h"
#include "store/checkpoint_storage.h"
#include "store/remote/object_store.h"

namespace tunewright {

class Store;

struct MirrorOptions {
  // The local directory, which then outlasts the run. If empty, it is working_copy_of the store,
  // and is removed once all of it is uploaded.
  std::filesystem::path directory;
  double interval_s = 5;        // the shortest time between two publications
  double running_files_s = 60;  // and between two uploads of running trials' own files
  double lease_s = 20;          // how long a driver must be silent before another takes over
  double patience_s = 300;      // how long an outage may hold up a download, or the end
  // Whether a checkpoint that the store has may stay a stub here until fetch_stub is called.
  bool keeps_stubs = false;
};

// The directory in the user's cache in which the experiment of this ObjectStore::name runs.
std::filesystem::path working_copy_of(const std::string& name);

// Keeps a remote copy of an experiment that runs in a local directory. A thread of its own uploads,
// and goes on trying through any outage, so no report waits for it. Used from one thread.
class Mirror {
 public:
  // Becomes the experiment's one driver, and makes the directory hold its latest state. Throws
  // StorageError if the store cannot be written or another driver is alive.
  Mirror(std::shared_ptr<ObjectStore> store, MirrorOptions options);
  // Abandons what is not uploaded; the directory keeps it.
  ~Mirror();
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;

  [[nodiscard]] const std::filesystem::path& directory() const;
  // For the recorder.
  [[nodiscard]] CheckpointStorage& checkpoints();
  // Starts uploading the store, which must be that of directory().
  void start(const Store& store);
  // Downloads what the trial's next start needs and this machine lacks: its files and checkpoint.
  void fetch(const Trial& trial);
  // Downloads the checkpoint at this path if it is a stub. Any thread may call it.
  void fetch_stub(const std::string& path, const IsCancelled& is_cancelled);
  [[nodiscard]] bool keeps_stubs() const;
  // This driver's, which the names of its manifests hold.
  [[nodiscard]] std::string token() const;
  // Whether a new checkpoint must avoid this path, because a manifest may need an earlier one
  // there.
  [[nodiscard]] bool is_taken(const std::string& path) const;
  // Messages about outages, for the user. Throws StorageError if another driver has taken over.
  std::vector<std::string> take_warnings();

  // Once the store is closed: uploads the rest and releases the lease. False if that is not over
  // within the timeout, and then it may be called again. Throws StorageError if an outage outlasts
  // `patience_s`.
  bool finish(double timeout_s);
  void finish();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tunewright
