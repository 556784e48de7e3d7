#include "store/journal_reader.h"

#include <fmt/format.h>

#include <chrono>

#include "os/file_system.h"
#include "os/files.h"
#include "store/damage.h"
#include "store/layout.h"
#include "store/lock.h"
#include "store/lost_facts.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

using Access = sqlite::Database::Access;

// The header of SQLite's log, whose salt changes whenever the log starts over.
constexpr std::size_t kLogHeaderSize = 32;
constexpr std::chrono::seconds kRetryTimeout{60};

}  // namespace

JournalReader::JournalReader(std::filesystem::path file)
    : file_(std::move(file)), is_on_network_(file_system_of(file_).is_shared) {
  read([](const Journal&) {});
}

JournalReader::JournalReader(std::filesystem::path file, std::string_view image)
    : file_(std::move(file)),
      isolation_(Isolation::kDetached),
      journal_(sqlite::Database(file_, image)) {}

void JournalReader::read(const std::function<void(const Journal&)>& action) {
  const auto deadline = std::chrono::steady_clock::now() + kRetryTimeout;
  do {
    try {
      if (!journal_) {
        connect();
      }
      const sqlite::Transaction transaction(journal_->database());
      action(*journal_);
    } catch (const StorageError&) {
      if (validate()) {
        throw;
      }
      continue;
    }
    if (validate()) {
      return;
    }
  } while (std::chrono::steady_clock::now() < deadline);
  throw StorageError(
      fmt::format("cannot read {}: it changes faster than it can be read", file_.native()));
}

void JournalReader::require_complete() {
  std::optional<LostFacts> lost;
  // A loss must show twice, since a driver may have started or ended during the first comparison.
  for (int comparison = 0; comparison < 2; ++comparison) {
    if (!is_latest() || has_writer()) {
      return;
    }
    if (lost) {
      catch_up();
    }
    read([&](const Journal& journal) {
      lost = find_lost_facts(journal, ComparedTrials::kUnfinished);
    });
    if (!lost || lost->is_expected) {
      return;
    }
  }
  throw DamageError(lost->error);
}

void JournalReader::catch_up() {
  if (isolation_ == Isolation::kChecked && validate() && version_.log_header &&
      isolation_ == Isolation::kChecked) {
    journal_.reset();
  }
}

bool JournalReader::has_writer() const {
  return is_latest() && WriterLock::is_held(layout::experiment_of(file_));
}

bool JournalReader::is_latest() const {
  return isolation_ != Isolation::kDetached &&
         version_of(layout::store_file(layout::experiment_of(file_))).file.inode ==
             version_.file.inode;
}

JournalReader::Version JournalReader::version_of(const std::filesystem::path& file) const {
  // On a local disk, uncached_status_of would drop SQLite's locks.
  return {(is_on_network_ ? uncached_status_of(file) : status_of(file)).value_or(FileStatus()),
          files::read(layout::log_of(file), kLogHeaderSize)};
}

void JournalReader::connect() {
  isolation_ = Isolation::kChecked;
  version_ = version_of(file_);
  // SQLite would take an empty file for a new database, and overlooks a cut in the last page.
  if (version_.file.inode != 0 && version_.file.size == 0) {
    throw DamageError(file_, "is truncated: it is empty");
  }
  // Without a driver, SQLite would rebuild the shared memory's file, and a reader changes nothing.
  const bool shares_memory = version_.log_header && !is_on_network_ &&
                             files::is_readable(layout::shared_memory_of(file_)) &&
                             WriterLock::is_held(layout::experiment_of(file_));
  const Access unlocked = version_.log_header ? Access::kReadUnlocked : Access::kReadImmutable;
  Journal journal(sqlite::Database(file_, shares_memory ? Access::kRead : unlocked));
  if (!version_.log_header && version_.file.size < journal.database().size()) {
    throw DamageError(file_, "is truncated: it ends within a page");
  }
  journal_.emplace(std::move(journal));
  if (shares_memory) {
    isolation_ = Isolation::kLocked;
  }
}

bool JournalReader::validate() {
  if (isolation_ != Isolation::kChecked) {
    return true;
  }
  const Version now = version_of(file_);
  if (now == version_) {
    return true;
  }
  if (now.file.inode != version_.file.inode && journal_) {
    follow_rename();
    return isolation_ == Isolation::kDetached;
  }
  journal_.reset();
  return false;
}

void JournalReader::follow_rename() {
  for (std::filesystem::path& store : layout::stores_in(layout::experiment_of(file_))) {
    if (version_of(store).file.inode == version_.file.inode) {
      file_ = std::move(store);
      journal_.reset();
      return;
    }
  }
  // The store was deleted or moved away, and can be read only through the open connection.
  isolation_ = Isolation::kDetached;
}

}  // namespace tunewright
