#include "store/store_file.h"

#include <fmt/format.h>

#include <ctime>

#include "os/files.h"
#include "os/host.h"
#include "store/journal_reader.h"
#include "store/layout.h"
#include "store/lost_facts.h"
#include "store/object_files.h"
#include "store/result_file.h"
#include "store/side_files.h"
#include "store/upgrade.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

using Access = sqlite::Database::Access;
using Path = std::filesystem::path;

// Pages in the log before it is moved into the file, which costs two syncs and makes an unlocked
// reader start again.
constexpr int kLogPages = 4000;

void remove_working_files(const Path& experiment) {
  const files::Folder folder(layout::private_folder(experiment));
  folder.remove(layout::log_of(layout::kStoreName));
  folder.remove(layout::shared_memory_of(layout::kStoreName));
  folder.remove(layout::kUnsettledName);
  folder.remove(layout::kCommitMarkName);
}

// The file is created atomically, so a store without a schema is damaged rather than new.
void create_store(const Path& experiment) {
  const Origin origin{layout::run_of(layout::store_file(experiment)), std::time(nullptr),
                      host_name()};
  remove_working_files(experiment);
  layout::write_state_file(experiment, origin.run, origin.unix_time);
  files::Folder(layout::private_folder(experiment))
      .replace(layout::kStoreName, Journal::blank_image(origin), files::Sync::kYes);
}

Journal connect(const Path& file, Access access) {
  Journal journal{sqlite::Database(file, access)};
  journal.database().execute(fmt::format(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = {}",
      kLogPages));
  return journal;
}

Journal open_for_writing(const Path& experiment, const WriterLock& lock) {
  const Path file = layout::store_file(experiment);
  if (lock.is_local()) {
    try {
      return connect(file, Access::kWrite);
    } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch)
      // Shared memory may be what failed. Any other cause fails the next attempt too.
    }
  }
  // While the -shm file exists, readers assume that the writer shares memory.
  std::error_code ignored;
  std::filesystem::remove(layout::shared_memory_of(file), ignored);
  return connect(file, Access::kWriteUnlocked);
}

// A log cannot follow its file through a rename, so its pages must be in the file first.
void empty_log(const Journal& journal, std::string_view action) {
  if (journal.database().integer("PRAGMA wal_checkpoint(TRUNCATE)") != 0) {
    throw StorageError(fmt::format("cannot {} {}: another process keeps reading it", action,
                                   journal.database().file().native()));
  }
}

void move_store(const Path& from, const Path& to) {
  std::error_code error;
  std::filesystem::rename(from, to, error);
  if (error) {
    files::fail("move", from, error.value());
  }
  for (const char* name : kSideFileNames) {
    std::filesystem::rename(side_file(from, name), side_file(to, name), error);
    if (error && error != std::errc::no_such_file_or_directory) {
      files::fail("move", side_file(from, name), error.value());
    }
  }
}

// After a crash at any step, the store is complete in either the old format or the new.
void upgrade_store(const Path& experiment, const WriterLock& lock) {
  const Path file = layout::store_file(experiment);
  const Path draft = file.native() + "-upgrade";
  {
    const Journal older = open_for_writing(experiment, lock);
    write_upgraded_copy(older, draft);
    empty_log(older, "upgrade");
  }
  const files::Folder folder(layout::private_folder(experiment));
  folder.remove(layout::log_of(layout::kStoreName));
  folder.remove(layout::shared_memory_of(layout::kStoreName));
  std::error_code error;
  std::filesystem::permissions(draft, std::filesystem::status(file, error).permissions(), error);
  std::filesystem::rename(draft, file, error);
  if (error) {
    files::fail("upgrade", file, error.value());
  }
  files::sync_directory(folder.path());
}

}  // namespace

std::vector<std::string> verify_for_writing(const Path& experiment) {
  const Path file = layout::store_file(experiment);
  std::vector<std::string> warnings;
  std::optional<LostFacts> lost;
  // Through a reader, so that a foreign or damaged file is refused unchanged.
  JournalReader(file).read([&](const Journal& journal) {
    journal.verify();
    lost = find_lost_facts(journal, ComparedTrials::kResumable);
  });
  if (lost && !lost->is_expected) {
    throw DamageError(lost->error);
  }
  std::error_code ignored;
  for (const auto& object :
       std::filesystem::directory_iterator(layout::object_folder(experiment), ignored)) {
    verify_object(object.path());
  }
  files::require_writable(file);
  if (lost) {
    for (const std::string& trial_directory : lost->directories) {
      set_logs_aside(experiment / trial_directory);
    }
    warnings.push_back(fmt::format(
        "{} lacks its last moments, as after a power cut or a copy while it ran. They are run "
        "again.{}",
        experiment.native(),
        lost->directories.empty() ? "" : " Log files that have them are kept as replaced-*."));
  }
  return warnings;
}

Journal open_in_present_format(const Path& experiment, const WriterLock& lock) {
  if (!Store::exists(experiment)) {
    create_store(experiment);
  }
  if (Journal journal = open_for_writing(experiment, lock);
      journal.format_version() == kStoreFormatVersion) {
    return journal;
  }
  upgrade_store(experiment, lock);
  return open_for_writing(experiment, lock);
}

void archive_store(const Path& experiment, const WriterLock& lock) {
  verify_for_writing(experiment);
  std::int64_t run = 0;
  {
    const Journal journal = open_for_writing(experiment, lock);
    run = journal.origin().run;
    empty_log(journal, "archive");
  }
  std::error_code error;
  while (std::filesystem::exists(layout::archive_file(experiment, run), error)) {
    ++run;
  }
  move_store(layout::store_file(experiment), layout::archive_file(experiment, run));
  remove_working_files(experiment);
}

void unarchive_store(const Path& store, const WriterLock& lock) {
  const Path experiment = layout::experiment_of(store);
  JournalReader(store).read([](const Journal& journal) { journal.verify(); });
  if (Store::exists(experiment)) {
    archive_store(experiment, lock);
  }
  remove_working_files(experiment);
  move_store(store, layout::store_file(experiment));
}

}  // namespace tunewright
