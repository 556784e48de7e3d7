#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>

#include "os/record_file.h"
#include "store/store.h"

namespace tunewright {

// How far a store has been committed, kept in a file of its own. Without it, a write-ahead log that
// is damaged, cut off or missing would pass for a shorter one.
struct CommitMark {
  // These two name the store, as in its Origin.
  std::int64_t run = 0;
  std::int64_t unix_time = 0;
  std::uint64_t boot = 0;              // the checksum of the writer's boot_id
  std::int64_t process = 0;            // the writer, while it has the store open
  std::uint64_t process_checksum = 0;  // of its process_signature
  Sequence committed = 0;
  Sequence on_disk = 0;  // committed so long ago that a power cut cannot have lost it

  // Nothing if the file is missing or damaged.
  static std::optional<CommitMark> read(const std::filesystem::path& experiment);

  [[nodiscard]] bool is_of(const Origin& origin) const;
  [[nodiscard]] bool is_from_this_boot() const;
  // In a directory that has no driver, this means that it was copied from one that has.
  [[nodiscard]] bool has_living_writer() const;
};

class CommitMarkWriter {
 public:
  // Replaces the experiment's mark.
  CommitMarkWriter(const std::filesystem::path& experiment, const Origin& origin,
                   Sequence committed, bool is_local);
  ~CommitMarkWriter();
  CommitMarkWriter(const CommitMarkWriter&) = delete;
  CommitMarkWriter& operator=(const CommitMarkWriter&) = delete;

  // Call it after each commit. On a local disk it makes no system call.
  void advance(Sequence committed);

 private:
  using Clock = std::chrono::steady_clock;

  CommitMark mark_;
  RecordFile file_;
  // Becomes `on_disk` once it is old enough.
  Sequence candidate_;
  Clock::time_point candidate_time_ = Clock::now();
};

}  // namespace tunewright
