#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "os/open_file.h"
#include "store/journal.h"

namespace tunewright {

// Reads a store, whether or not a driver is writing it, without ever making the driver wait. It
// needs no write permission, and stays with its store if that is archived or deleted.
//
// Where the writer shares memory, SQLite isolates the two. Elsewhere the reader takes no lock: it
// checks afterwards that the file has not changed under it, and starts again if it has.
class JournalReader {
 public:
  explicit JournalReader(std::filesystem::path file);
  // Reads a copy made by Database::image. `file` says where the experiment is.
  JournalReader(std::filesystem::path file, std::string_view image);

  // Calls `action` on one consistent state of the store. It may be called several times, and only
  // the last call counts.
  void read(const std::function<void(const Journal&)>& action);
  // Throws DamageError if the journal lacks facts that were committed: see lost_facts.h.
  void require_complete();
  // Makes the next read see all that has been committed.
  void catch_up();
  // Whether a living driver has this store open.
  [[nodiscard]] bool has_writer() const;
  // Whether this is still the store of its directory's latest run.
  [[nodiscard]] bool is_latest() const;

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

 private:
  // Differs whenever pages that an unlocked connection relies on may have been overwritten.
  struct Version {
    FileStatus file;  // its inode is 0 if it is missing
    std::optional<std::string> log_header;

    bool operator==(const Version&) const = default;
  };
  enum class Isolation : std::uint8_t {
    kLocked,    // by SQLite's locks
    kChecked,   // by comparing the Version after each read
    kDetached,  // the file is deleted or in memory, so it cannot change
  };

  [[nodiscard]] Version version_of(const std::filesystem::path& file) const;
  void connect();
  // Whether the connection can still be trusted. If not, it is dropped.
  bool validate();
  void follow_rename();

  std::filesystem::path file_;
  bool is_on_network_ = false;
  Isolation isolation_ = Isolation::kChecked;
  Version version_;
  std::optional<Journal> journal_;
};

}  // namespace tunewright
