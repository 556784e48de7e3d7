#pragma once

#include <atomic>
#include <filesystem>
#include <future>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "os/cancellation.h"

// Deleting a large folder takes long. So it is renamed into its experiment's trash, which any
// process may do, and deleted from there in the background. A deletion begins only once the store's
// commits are on the disk. From then on nothing refers to the folder, so the deletion may be cut
// short at any point, and be finished by a later run.
namespace tunewright {

// Makes what the experiment's driver has committed on this machine survive a power cut.
std::error_code sync_commits(const std::filesystem::path& experiment);

// `path` lies in `experiment`, and may be missing. If it cannot be renamed, it is deleted in place.
std::error_code move_to_trash(const std::filesystem::path& experiment,
                              const std::filesystem::path& path);

// Where in the trash the folder is that was at `path`. Nothing once its deletion has begun.
std::optional<std::filesystem::path> find_in_trash(const std::filesystem::path& experiment,
                                                   const std::filesystem::path& path);

// Deletes, on this thread, what is still in the trash of the things that were directly in `folder`.
void empty_trash_from(const std::filesystem::path& experiment, const std::filesystem::path& folder,
                      const IsCancelled& is_cancelled);

// Empties an experiment's trash on threads that exist only while there is something to delete.
// Called from one thread at a time.
class TrashCollector {
 public:
  explicit TrashCollector(std::filesystem::path experiment);
  // Goes on for a fraction of a second, and leaves the rest.
  ~TrashCollector();
  TrashCollector(const TrashCollector&) = delete;
  TrashCollector& operator=(const TrashCollector&) = delete;

  // Starts on whatever is in the trash, and waits for at most so long. True if nothing is left
  // that can be deleted.
  bool collect(double timeout_s = 0);
  // A message for each thing that could not be deleted. This collector does not try those again.
  std::vector<std::string> take_failures();

 private:
  void start_threads();
  std::optional<std::filesystem::path> claim_entry();
  void delete_entries(std::filesystem::path first);

  std::filesystem::path experiment_;
  std::filesystem::path trash_;
  std::atomic<bool> is_cancelled_ = false;
  std::mutex mutex_;
  std::set<std::string> claimed_;  // the ids of entries
  std::vector<std::string> failures_;
  std::vector<std::future<void>> threads_;
};

}  // namespace tunewright
